"""From rows to a model, and from a model to grades: describe, learn, train and predict."""
