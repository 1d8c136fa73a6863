"""The formats in which people draw a region. `inputs/mask_files.py` picks the reader."""
