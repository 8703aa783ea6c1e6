"""The model protocol, its back ends, the cache and the runner."""
