"""Run methods over a set, and weigh the results."""
