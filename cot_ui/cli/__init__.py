"""The `cot-lab` command."""
