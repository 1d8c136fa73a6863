"""Held-out scores to probabilities, under equal priors.

Fitting the classes' real shares would undo the balancing of the SVM, and rare grades would be missed.
"""

from typing import NamedTuple

import numpy as np

from grade_cli.arrays import Floats, Indices


class Calibration(NamedTuple):
    """The probabilities are `softmax(scores @ matrix + offsets)`."""

    matrix: Floats
    offsets: Floats
    loss: float  # the class-balanced cross-entropy on the scores that it was fitted to


def softmax(logits: Floats) -> Floats:
    powers = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=-1, keepdims=True))


def balancing_weights(labels: Indices) -> Floats:
    """A weight for each image, with a mean of 1 and the same total for every class."""
    counts = np.bincount(labels)
    return np.asarray(len(labels) / (np.count_nonzero(counts) * counts[labels]))


def calibrate(scores: Floats, labels: Indices, *, ordered: bool) -> Calibration:
    """Fits temperatures, and an offset for each class, to a score for each class."""
    from scipy.optimize import minimize

    count, classes = scores.shape
    weights = balancing_weights(labels)[:, None] / count
    # Platt's softened targets keep the temperatures finite when the held-out scores make no mistake.
    doubt = 1 / (count / classes + 2)
    targets = np.eye(classes)[labels] * (1 - doubt) + doubt / classes
    centre = (weights * scores).sum(axis=0)
    contrasts = _contrasts(classes, ordered=ordered) / max(float((scores - centre).std()), 1e-9)
    parts = ((scores - centre) @ contrasts).reshape(len(contrasts), -1)

    def loss_and_gradient(parameters: Floats) -> tuple[float, Floats]:
        probabilities = softmax(
            (parameters[:-classes] @ parts).reshape(count, classes) + parameters[-classes:]
        )
        error = weights * (probabilities - targets)
        loss = -(weights * targets * np.log(probabilities + 1e-300)).sum()
        return loss, np.append(parts @ error.ravel(), error.sum(axis=0))

    # Positive temperatures: scores that point the wrong way by chance must not be turned round.
    bounds = [(1e-3, None)] * len(contrasts) + [(None, None)] * classes
    start = np.append(np.ones(len(contrasts)), np.zeros(classes))
    fit = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds)
    matrix = np.tensordot(fit.x[:-classes], contrasts, axes=1)
    return Calibration(matrix, fit.x[-classes:] - centre @ matrix, float(fit.fun))


def _contrasts(classes: int, *, ordered: bool) -> Floats:
    """Projections of the scores that each get a temperature.

    Across ordered grades they are the trend, the bend and so on. Neighbouring grades look alike, so the
    trend is far more reliable than the rest, and one temperature for all would waste that.
    """
    if not ordered:
        return np.eye(classes)[None]
    polynomials = np.linalg.qr(np.polynomial.legendre.legvander(np.linspace(-1, 1, classes), classes - 1))[0]
    return np.array([np.outer(axis, axis) for axis in polynomials.T[1:]])
