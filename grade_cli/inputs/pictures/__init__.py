"""Every other kind of image file, and what all readers of pixels share. `files.py` picks the reader."""
