"""One module for each study of the Auto-CoT paper."""
