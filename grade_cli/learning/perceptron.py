"""A network of one hidden layer that tells two kinds of row apart, in NumPy alone.

Kingma and Ba, "Adam: a method for stochastic optimization", ICLR 2015.
"""

import numpy as np

from grade_cli.arrays import Floats
from grade_cli.storage.cache import Arrays

_HIDDEN = 32
_BATCH = 256
_STEPS = 200  # however many rows there are, which bounds the time
_RATE = 3e-3
_NOISE = 1.5  # added to every input: with rows from few images, nothing else curbs learning them by heart


def fit_perceptron(rows: Floats, targets: Floats, weights: Floats, random: np.random.Generator) -> Arrays:
    """`rows` are standardised and `targets` lie in [0, 1]. Rows are drawn in proportion to `weights`."""
    width = rows.shape[1]
    network: Arrays = {
        "first": random.standard_normal((width, _HIDDEN), np.float32) * (0.3 / width**0.5),
        "first_bias": np.zeros((1, _HIDDEN), np.float32),
        "second": random.standard_normal((_HIDDEN, 1), np.float32) / _HIDDEN**0.5,
        "second_bias": np.zeros((1, 1), np.float32),
    }
    momenta, squares = ([np.zeros_like(value) for value in network.values()] for _ in range(2))
    noise = random.standard_normal((4 * _BATCH, width), np.float32) * _NOISE  # fresh noise would cost most
    batches = random.choice(len(rows), (_STEPS, _BATCH), p=weights / weights.sum())
    for step, batch in enumerate(batches, start=1):
        inputs = rows[batch] + noise[random.integers(3 * _BATCH) :][:_BATCH]
        hidden, output = _forward(network, inputs)
        errors = (sigmoid(output) - targets[batch, None]) / _BATCH
        back = errors * network["second"].T * (hidden > 0)
        slopes = inputs.T @ back, back.sum(axis=0), hidden.T @ errors, errors.sum()
        rate = _RATE * min(step / 10, 1 - step / _STEPS) * (1 - 0.99**step) ** 0.5
        for value, momentum, square, slope in zip(network.values(), momenta, squares, slopes, strict=True):
            momentum += 0.1 * (slope - momentum)
            square += 0.01 * (slope**2 - square)
            value -= rate * momentum / (np.sqrt(square) + 1e-8)
    return network


def log_odds(network: Arrays, rows: Floats) -> Floats:
    """One for each row; or (networks, rows) if the arrays of several networks are stacked."""
    return _forward(network, rows)[1][..., 0]


def sigmoid(values: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(values / 2))


def _forward(network: Arrays, rows: Floats) -> tuple[Floats, Floats]:
    hidden = np.maximum(rows @ network["first"] + network["first_bias"], 0)
    return hidden, hidden @ network["second"] + network["second_bias"]
