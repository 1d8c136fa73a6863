"""Tables and their cells, as people type and save them."""
