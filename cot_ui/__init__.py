"""The two front ends: the page and the `cot-lab` command."""
