"""Train the two stages on a folder in ScienceQA's layout."""
