"""A file for each family of descriptors. `recipes/registry.py` gives each its name."""
