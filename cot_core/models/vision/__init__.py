"""What a local model needs to see pictures."""
