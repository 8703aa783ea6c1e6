"""Read an answer out of text, and grade it."""
