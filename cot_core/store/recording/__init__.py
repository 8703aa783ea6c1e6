"""Make packs: from anyone's specs, and those that ship."""
