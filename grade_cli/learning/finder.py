"""Learns from a few outlines where an organ lies, and whether it is in view at all.

Small networks give each patch its chance of being the organ. Each is kept from some of the patients, and
what it makes of those sets where outlines are cut and how much evidence means that the organ is in view.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from grade_cli.arrays import Floats, Indices, Mask
from grade_cli.features.outline import SIDE, dice
from grade_cli.learning.bases import Images
from grade_cli.learning.perceptron import fit_perceptron, log_odds, sigmoid
from grade_cli.learning.presence import at_their_prevalence, fit_presence, presence
from grade_cli.learning.tracing import ON_TISSUE, agreed, in_patches, outline_of, snapped, unit
from grade_cli.storage.cache import Arrays

_NETWORKS = 3
_CUTS = np.linspace(0.3, 0.7, 9)
_CENTRING = 0.5  # of an image's mean features is taken off, and with it some of the scanner's look

# Learning from unoutlined images.
_ROUNDS = 2
_SURE = 0.8  # the probability at which an outline that was found is learnt from
_UNUSUAL = 1.3  # times the familiar likeness; organs more like the examples than that teach only their errors

# These bound time, memory and the finder's size.
MAX_OF_A_KIND = 200
MAX_UNOUTLINED = 150
_MAX_GUESSES = 20
_MAX_PATCHES = 24_000


@dataclass(frozen=True)
class Example:
    description: Arrays  # by `Surroundings`
    outline: NDArray[np.float32]  # (SIDE, SIDE): the organ's share of each cell; all zero if it is absent
    patient: int


@dataclass(frozen=True)
class Found:
    probability: float  # that the organ is in view
    outline: Mask  # (SIDE, SIDE) over the view's box; empty exactly when `probability` is under 0.5
    certainty: float  # from 0 to 1: how far to trust the outline, or the lack of one


@dataclass(frozen=True)
class _Survey:
    chances: Floats  # (SIDE, SIDE), of being the organ
    strength: float  # of the likeliest patches
    likenesses: Floats  # of the likeliest region to each organ that was learnt from


def fit_finder(examples: Sequence[Example], unoutlined: Images, seed: int) -> Arrays:
    """At least one example must have an outline. Without `unoutlined` images it is several times faster."""
    random = np.random.default_rng(seed)
    shuffled = [examples[index] for index in random.permutation(len(examples))]
    present = [each for each in shuffled if each.outline.any()][:MAX_OF_A_KIND]
    absent = [each for each in shuffled if not each.outline.any()][:MAX_OF_A_KIND]
    if not present:
        raise ValueError("no example has an outline")
    finder = _fit(present + absent, [], random)
    others = [unoutlined.load(int(index)) for index in random.permutation(unoutlined.count)[:MAX_UNOUTLINED]]
    for _ in range(_ROUNDS):
        guesses = _guesses(finder, others)
        if not guesses:
            break
        finder = _fit(present + absent, guesses, random)
    return finder


def find(finder: Arrays, description: Arrays) -> Found:
    survey = _survey(finder, description)
    probability = presence(finder, survey.strength, survey.likenesses.max())
    decided = abs(2 * probability - 1)
    if probability < 0.5:
        return Found(probability, np.zeros((SIDE, SIDE), bool), decided)
    outline = outline_of(survey.chances, finder["cut"][0], description["field"])
    # An outline is likely to be right if it hardly depends on where the map is cut.
    wide, narrow = (survey.chances >= cut * survey.chances.max() for cut in (0.25, 0.7))
    return Found(probability, outline, decided * dice(wide, narrow))


def _guesses(finder: Arrays, others: list[Arrays]) -> list[Example]:
    """Organs that are found beyond doubt and yet are unlike the examples, such as a grade that they lack."""
    surveys = [_survey(finder, each) for each in others]
    likenesses = np.array([each.likenesses.max() for each in surveys])
    probabilities = np.array([presence(finder, each.strength, each.likenesses.max()) for each in surveys])
    # Where few images show the organ, most of what is found is wrong.
    sure = (probabilities >= 0.5) & (at_their_prevalence(probabilities) >= _SURE)
    unusual = likenesses < _UNUSUAL * finder["familiar"]
    guesses = []
    for index in sorted(np.flatnonzero(sure & unusual), key=likenesses.__getitem__)[:_MAX_GUESSES]:
        outline = outline_of(surveys[index].chances, finder["cut"][0], others[index]["field"])
        guesses.append(Example(others[index], outline.astype(np.float32), patient=-1))
    return guesses


def _fit(examples: list[Example], guesses: list[Example], random: np.random.Generator) -> Arrays:
    """Guesses teach the networks, but only `examples`, the outlined ones first, are held out and judged."""
    taught = examples + guesses
    present = np.array([each.outline.any() for each in taught])
    parts = [_sample(each, _MAX_PATCHES // len(taught), random) for each in taught]
    owners = np.repeat(np.arange(len(taught)), [len(shares) for _, shares in parts])
    rows, shares = map(np.concatenate, zip(*parts, strict=True))
    finder = {"mean": rows.mean(axis=0), "deviation": rows.std(axis=0) + 1e-3}
    rows = (rows - finder["mean"]) / finder["deviation"]

    patients = np.array([each.patient for each in examples])
    groups = np.concatenate([_groups(patients, present[: len(examples)]), np.full(len(guesses), -1)])
    folds = np.where(groups < 0, -1, groups % _NETWORKS)
    weights = 1 + shares.astype(np.float64)  # the organ is the rarer kind
    networks = [
        fit_perceptron(rows, shares, weights * (folds[owners] != fold), random) for fold in range(_NETWORKS)
    ]
    finder |= {name: np.stack([each[name] for each in networks]) for name in networks[0]}

    outlined = [each for each in taught if each.outline.any()]
    looks = [_look(_patches(finder, each.description), each.outline, each.description) for each in outlined]
    finder["looks"] = np.array(looks, np.float16)
    finder["area"] = np.median([each.outline.mean() for each in outlined], keepdims=True)
    return finder | _calibrate(finder, examples, groups[: len(examples)], groups[present])


def _groups(patients: Indices, present: Mask) -> Indices:
    """Numbers the patients in turn, so that folds share the outlined ones out. -1 is never held out."""
    if np.count_nonzero(present) == 1:
        return np.where(present, -1, np.arange(len(patients)))  # or one network would see no organ
    if len(set(patients[present])) == 1:
        return np.arange(len(patients))  # her other images are the best that is left
    numbers = {patient: number for number, patient in enumerate(dict.fromkeys(patients))}
    return np.array([numbers[patient] for patient in patients])


def _calibrate(finder: Arrays, examples: list[Example], groups: Indices, groups_of_looks: Indices) -> Arrays:
    strengths, likenesses, overlaps = [], [], []
    for example, group in zip(examples, groups, strict=True):
        survey = _survey(finder, example.description, [group % _NETWORKS])
        strengths.append(survey.strength)
        likenesses.append(survey.likenesses[(groups_of_looks != group) | (groups_of_looks < 0)].max())
        if example.outline.any():
            outlines = (outline_of(survey.chances, cut, example.description["field"]) for cut in _CUTS)
            overlaps.append([dice(outline, example.outline) for outline in outlines])
    present = np.array([each.outline.any() for each in examples])
    cut = _CUTS[[np.mean(overlaps, axis=0).argmax()]]
    return {"cut": cut} | fit_presence(np.array(strengths), np.array(likenesses), present)


def _survey(finder: Arrays, description: Arrays, networks: Sequence[int] = range(_NETWORKS)) -> _Survey:
    patches = _patches(finder, description)
    cover = in_patches(description["field"], description)
    coarse = sigmoid(log_odds(finder, patches)[networks].mean(axis=0))
    core = 1 + int(len(patches) * finder["area"][0] / 4)  # a part of the organ is enough
    strength = np.sort(coarse * (cover > ON_TISSUE))[-core:].mean()
    chances = snapped(agreed(coarse, patches, cover), cover, description)
    return _Survey(chances, float(strength), finder["looks"] @ _look(patches, chances, description))


def _look(patches: Floats, region: Floats, description: Arrays) -> Floats:
    """The direction of a region's mean features. The cube leaves out its doubtful rim."""
    return unit(in_patches(region, description) ** 3 @ patches)


def _patches(finder: Arrays, description: Arrays) -> Floats:
    return np.asarray((_features(description) - finder["mean"]) / finder["deviation"])


def _features(description: Arrays) -> Floats:
    features = description["descriptors"].reshape(-1, len(description["steps"])) * description["steps"]
    cover = in_patches(description["field"], description)
    return np.asarray(features - _CENTRING * (cover @ features) / cover.sum())


def _sample(example: Example, limit: int, random: np.random.Generator) -> tuple[Floats, Floats]:
    """The features of some patches of tissue, and the organ's share of each."""
    field = example.description["field"]
    cover, organ = (in_patches(cells, example.description) for cells in (field, example.outline * field))
    chosen = random.permutation(np.flatnonzero(cover > ON_TISSUE * cover.max()))[:limit]
    return _features(example.description)[chosen], organ[chosen] / cover[chosen]
