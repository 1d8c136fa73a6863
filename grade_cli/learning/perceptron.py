"""A network of one hidden layer that tells two kinds of row apart, in NumPy alone."""

import numpy as np

from grade_cli.arrays import Floats
from grade_cli.storage.cache import Arrays

_HIDDEN = 48
_BATCH = 256
_STEPS = 300
_RATE = 3e-3
_NOISE = 1.0  # in deviations of each feature


def fit_perceptron(rows: Floats, targets: Floats, weights: Floats, random: np.random.Generator) -> Arrays:
    """`targets` are in [0, 1]. Rows are drawn in proportion to `weights`, for a fixed number of steps."""
    mean, deviation = rows.mean(axis=0), rows.std(axis=0) + 1e-3
    width = rows.shape[1]
    first = random.standard_normal((width, _HIDDEN), np.float32) * (0.3 / width**0.5)
    second = random.standard_normal(_HIDDEN, np.float32) / _HIDDEN**0.5
    first_bias, second_bias = np.zeros(_HIDDEN, np.float32), np.zeros(1, np.float32)
    values = [first, first_bias, second, second_bias]
    momenta, squares = ([np.zeros_like(value) for value in values] for _ in range(2))
    noise = random.standard_normal((4 * _BATCH, width), np.float32) * _NOISE
    chances = weights / weights.sum(dtype=np.float64)
    for step, batch in enumerate(random.choice(len(rows), (_STEPS, _BATCH), p=chances), start=1):
        inputs = (rows[batch] - mean) / deviation + noise[random.integers(3 * _BATCH) :][:_BATCH]
        hidden = np.maximum(inputs @ first + first_bias, 0)
        errors = (sigmoid(hidden @ second + second_bias) - targets[batch]) / _BATCH
        back = np.outer(errors, second) * (hidden > 0)
        slopes = inputs.T @ back, back.sum(axis=0), errors @ hidden, errors.sum()
        rate = _RATE * min(step / 10, 1 - step / _STEPS) * (1 - 0.99**step) ** 0.5
        for value, momentum, square, slope in zip(values, momenta, squares, slopes, strict=True):  # Adam
            momentum += 0.1 * (slope - momentum)
            square += 0.01 * (slope**2 - square)
            value -= rate * momentum / (np.sqrt(square) + 1e-8)
    first = first / deviation[:, None]
    return {"first": first, "first_bias": first_bias - mean @ first, "second": second, "bias": second_bias}


def log_odds(network: Arrays, rows: Floats) -> Floats:
    hidden = np.maximum(rows @ network["first"] + network["first_bias"], 0)
    return np.asarray(hidden @ network["second"] + network["bias"])


def sigmoid(values: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(values / 2))
