"""Multimodal-CoT: a rationale about an image, then an answer."""
