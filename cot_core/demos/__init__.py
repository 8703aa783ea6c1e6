"""Embed, cluster and project questions; choose demonstrations."""
