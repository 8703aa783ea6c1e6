"""Questions, and the files and generators they come from."""
