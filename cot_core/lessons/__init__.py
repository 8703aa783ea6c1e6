"""Lessons: a question to predict, and the stored answers that settle it. Those that ship, and courses of one's own."""
