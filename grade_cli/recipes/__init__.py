"""Methods with their settings: how they are written, the parts that they can name, and those that ship."""
