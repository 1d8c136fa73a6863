"""The paper's two levels of rules (Figure 5), with every threshold, direction and weight learnt.

Three questions send an image to one of two pairs, AOM/OME or NOE/OME, and a weighted sum splits the pair.
"""

import numpy as np

from grade_cli.arrays import Floats, Indices
from grade_cli.ear.otoscopy.words import WORDS, finding
from grade_cli.learning.calibration import balancing_weights, softmax
from grade_cli.storage.cache import Arrays

CLASSES = ("aom", "noe", "ome")
AOM, NOE, OME = range(3)  # a pair goes by the number of its class that is not OME
ASKED = [WORDS.index(word) for word in ("light", "concavity", "translucency")]
SUMMED = [WORDS.index(word) for word in ("amber_level", "bubbles", "translucency", "grey_variance")]
CUTS = 24  # thresholds tried for each question
SOFTNESS = 0.05  # of a question while it is being chosen, in standard deviations
ELSEWHERE = 0.1  # the weight, in a pair's sum, of an image that goes to the other pair

_NAMES = ("acute otitis media", "no effusion", "otitis media with effusion")


def fit(values: Floats, labels: Indices) -> Arrays:
    weights = balancing_weights(labels)
    rules = {"centre": np.average(values, axis=0, weights=weights), "spread": values.std(axis=0) + 1e-6}
    # The questions are chosen for the accuracy of the whole grammar, so they need a first pair of sums.
    rules["sums"] = np.array([_fit_sum(rules, values, labels, weights, pair) for pair in (AOM, NOE)])
    right = [_within(rules, values, pair)[np.arange(len(labels)), labels] for pair in (AOM, NOE)]
    rules |= _fit_questions(values, weights * (right[AOM] - right[NOE]))
    pairs = np.array([_route(rules, row)[0] for row in values])
    rules["sums"] = np.array(
        [
            _fit_sum(rules, values, labels, weights * np.where(pairs == pair, 1, ELSEWHERE), pair)
            for pair in (AOM, NOE)
        ]
    )
    # How often a pair gets an image of the class that it lacks, by Laplace's rule.
    strays = [(weights[pairs == pair], labels[pairs == pair] == 1 - pair) for pair in (AOM, NOE)]
    return rules | {"strays": np.array([(each @ lost + 1) / (each.sum() + 3) for each, lost in strays])}


def shares(rules: Arrays, row: Floats) -> Floats:
    """Of each class among images like this one, before calibration."""
    pair, _ = _route(rules, row)
    stray = rules["strays"][pair]
    return np.asarray((1 - stray) * _within(rules, row[None], pair)[0] + stray * np.eye(3)[1 - pair])


def path(rules: Arrays, row: Floats) -> list[str]:
    pair, asked = _route(rules, row)
    steps = [
        f"{finding(WORDS[word], row[word], threshold)}."
        for word, threshold in zip(ASKED[:asked], rules["thresholds"], strict=False)
    ]
    steps.append(f"That leaves {_NAMES[pair]} or {_NAMES[OME]}. From the weightiest finding down:")
    terms = _standardised(rules, row) * rules["sums"][pair, :-1]
    for index in np.argsort(-np.abs(terms), kind="stable"):
        word, term = SUMMED[index], terms[index]
        seen = finding(WORDS[word], row[word], rules["centre"][word], "the average ")
        steps.append(f"  {seen}: {abs(term):.2f} towards {CLASSES[OME if term > 0 else pair]}.")
    total = terms.sum() + (start := rules["sums"][pair, -1])
    steps.append(
        f"From a start of {abs(start):.2f} towards {CLASSES[OME if start > 0 else pair]}, "
        f"the sum favours {_NAMES[OME if total > 0 else pair]} by {abs(total):.2f}."
    )
    return steps


def _route(rules: Arrays, row: Floats) -> tuple[int, int]:
    """The pair, and how many questions it took."""
    uneven, not_concave, opaque = (row[ASKED] > rules["thresholds"]) == (rules["directions"] > 0)
    if uneven:
        return AOM, 1
    if not_concave:
        return NOE, 2
    return AOM if opaque else NOE, 3


def _fit_questions(values: Floats, gains: Floats) -> Arrays:
    """Tries every three thresholds and directions. `gains` is each image's from going to AOM/OME."""
    # Of directions that do equally well, the first is kept: the one that the names in `_route` suggest.
    candidates = [_candidates(values[:, word], first) for word, first in zip(ASKED, (1, -1, -1), strict=True)]
    uneven, not_concave, opaque = (answers for _, _, answers in candidates)
    totals = np.array([yes @ gains + ((1 - yes) * gains * (1 - not_concave)) @ opaque.T for yes in uneven])
    best = np.unravel_index(totals.round(6).argmax(), totals.shape)
    thresholds, directions = np.array([(c[0][i], c[1][i]) for c, i in zip(candidates, best, strict=True)]).T
    return {"thresholds": thresholds, "directions": directions}


def _candidates(column: Floats, first: int) -> tuple[Floats, Floats, Floats]:
    """Thresholds, directions, and each image's answer to each. Soft answers favour a wide margin."""
    marks = np.quantile(column, np.linspace(0, 1, CUTS - 1))
    spread = column.std() + 1e-6
    # The outer two let a question that does not help give the same answer for every image.
    cuts = np.concatenate([(marks[1:] + marks[:-1]) / 2, [marks[0] - spread, marks[-1] + spread]])
    thresholds, directions = np.tile(cuts, 2), np.repeat([first, -first], CUTS).astype(float)
    margins = directions[:, None] * (column - thresholds[:, None]) / (SOFTNESS * spread)
    return thresholds, directions, (1 + np.tanh(margins)) / 2


def _fit_sum(rules: Arrays, values: Floats, labels: Indices, weights: Floats, pair: int) -> Floats:
    """Four weights and an offset, whose sum is the log odds of OME."""
    from sklearn.linear_model import LogisticRegression

    rows = np.isin(labels, (pair, OME))
    line = LogisticRegression().fit(_standardised(rules, values[rows]), labels[rows] == OME, weights[rows])
    return np.append(line.coef_[0], line.intercept_)


def _within(rules: Arrays, values: Floats, pair: int) -> Floats:
    """Each image's probability of each class, given that it belongs to `pair`."""
    logits = np.zeros((len(values), 3))
    logits[:, OME] = _standardised(rules, values) @ rules["sums"][pair, :-1] + rules["sums"][pair, -1]
    logits[:, 1 - pair] = -np.inf
    return softmax(logits)


def _standardised(rules: Arrays, values: Floats) -> Floats:
    return np.asarray(((values - rules["centre"]) / rules["spread"])[..., SUMMED])
