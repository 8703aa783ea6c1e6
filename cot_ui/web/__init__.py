"""The page: one module for each tab, with what they share beside them."""
