"""One module for each prompting method."""
