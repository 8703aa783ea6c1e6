"""The public functions. `cot_core` exports them."""
