"""The paper's model: a T5 whose encoding of the text is fused with the patches of the image."""
