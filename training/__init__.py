"""Composes scanner screens and trains the tissue mask on them. The installed package never imports this."""
