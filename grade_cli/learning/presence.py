"""Whether an organ is in view, from the likeliest spot of an image and how familiar that spot looks."""

import numpy as np

from grade_cli.arrays import Floats, Mask
from grade_cli.learning.perceptron import sigmoid
from grade_cli.storage.cache import Arrays

_FAMILIAR = 0.85  # of the likeness that four in five outlined organs reach; anything less is doubted
_ABSENT = 0.7  # the evidence expected of an image without the organ, as a share of that of one with it
_ABSENT_WEIGHT = 2  # that expectation counts as so many negative examples
_LEAST_ABSENT = 0.45  # however easy the negatives were, harder ones will come
_BORDER = 0.55  # how far from the negatives' evidence to the organs' the probability passes one half
_DOUBT = 1 / 8  # the share of that way which multiplies the odds by e


def fit_presence(strengths: Floats, likenesses: Floats, present: Mask) -> Arrays:
    """From examples that were held out. No negatives are needed, and a few noisy ones do little harm."""
    familiar = max(_FAMILIAR * float(np.quantile(likenesses[present], 0.2)), 0.01)
    evidence = _evidence(strengths, likenesses, familiar)
    high = float(np.median(evidence[present]))
    low = float(np.mean([*evidence[~present], *[_ABSENT * high] * _ABSENT_WEIGHT]))
    gap = max(high - max(low, _LEAST_ABSENT * high), 0.1)  # negatives may look just like the organ
    learnt = {"familiar": familiar, "border": high - (1 - _BORDER) * gap, "doubt": _DOUBT * gap}
    return {name: np.array([value]) for name, value in learnt.items()}


def presence(learnt: Arrays, strength: float, likeness: float) -> float:
    evidence = _evidence(np.array([strength]), np.array([likeness]), learnt["familiar"][0])
    return float(sigmoid((evidence - learnt["border"]) / learnt["doubt"])[0])


def at_their_prevalence(probabilities: Floats) -> Floats:
    """Probabilities that assume even odds, corrected for how common the organ seems to be among them.

    Saerens, Latinne and Decaestecker, Neural Computation 14(1), 2002.
    """
    corrected = probabilities
    for _ in range(20):
        share = (corrected.sum() + 1) / (len(corrected) + 2)
        corrected = share * probabilities / (share * probabilities + (1 - share) * (1 - probabilities))
    return corrected


def _evidence(strengths: Floats, likenesses: Floats, familiar: float) -> Floats:
    """A network can be sure of what it has never seen, so strength counts only where the look is familiar."""
    return np.asarray(strengths * np.clip(likenesses / familiar, 0, 1))
