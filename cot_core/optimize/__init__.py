"""The search for the best prompt, and the saved prompt."""
