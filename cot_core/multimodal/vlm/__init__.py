"""The `vlm` engine: one vision-language model, prompted for each of the two stages."""
