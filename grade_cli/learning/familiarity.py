"""Whether an image is like the training images, by the distance of its profile from the nearest of theirs."""

import numpy as np
from numpy.typing import NDArray

from grade_cli.arrays import Floats, Indices
from grade_cli.learning.folds import assign_folds
from grade_cli.storage.cache import Arrays

NEIGHBOURS = 3
REFERENCES = 2000  # training profiles kept, at most
SHRINKAGE = 0.3  # of the covariance towards a sphere, so that no quiet direction is magnified
FALSE_ALARMS = 0.01  # the share of images like the training ones that may be declined
_NORMAL_QUANTILE = 2.33  # of 1 - FALSE_ALARMS
FEW = 0.05  # of the training images; more than this that resemble each other are not odd
_FAR_DEVIATIONS, _LEAST_FAR = 3.5, 1.5  # past the median, in the logarithm of a squared distance
_CLIPPED_DEVIATIONS = 3  # no image counts as further than this past the median of its grade
_BLOCK = 2000  # images compared at once


def fit_familiarity(profiles: Floats, labels: Indices, groups: Indices, seed: int) -> Arrays:
    """Sets the limit from the distances of held-out patients. Odd images have no say in it."""
    odd = odd_images(profiles, groups)
    is_the_grades_look = np.bincount(labels, odd) > 0.75 * np.bincount(labels)
    usual = ~odd | is_the_grades_look[labels]
    profiles, labels, groups = profiles[usual], labels[usual], groups[usual]
    fold_of = assign_folds(labels, groups, 5, seed, keep=0)
    distances = np.empty(len(labels))
    for fold in range(fold_of.max() + 1):
        distances[fold_of == fold] = _log_distances(
            _references(profiles[fold_of != fold]), profiles[fold_of == fold]
        )
    far, reach = _far(distances), _CLIPPED_DEVIATIONS * _deviation(distances)
    # The grade that varies most sets the limit, or a rare grade would be declined for being rare.
    limits = []
    for label in np.flatnonzero(np.bincount(labels) > 1):
        chosen = labels == label
        own = distances[chosen] = np.minimum(distances[chosen], np.median(distances[chosen]) + reach)
        patients = len(np.unique(groups[chosen]))
        limits.append(own.mean() + _NORMAL_QUANTILE * own.std(ddof=1) * np.sqrt(1 + 1 / patients))
    limit = max([np.quantile(distances, 1 - FALSE_ALARMS), *limits])
    return _references(profiles) | {"limit": np.array([min(limit, far)])}


def odd_images(profiles: Floats, groups: Indices) -> NDArray[np.bool_]:
    """Those that are far from all but a few other patients' images, as a worksheet or another organ is."""
    if not profiles.size or len(np.unique(groups)) < 3:
        return np.zeros(len(groups), bool)
    # Odd images would stretch the measure towards themselves, so it is taken from the middle ones.
    middle = np.argsort(((profiles - np.median(profiles, axis=0)) ** 2).sum(axis=1))[: len(profiles) * 3 // 4]
    points = profiles @ _references(profiles[middle])["whitening"]
    others = np.s_[:: -(-len(points) // REFERENCES)]
    rank = min(max(5, int(FEW * len(points[others]))), len(points) // 3)
    distances = np.empty(len(points))
    for block in (np.s_[start : start + _BLOCK] for start in range(0, len(points), _BLOCK)):
        squared = _squared_distances(points[block], points[others])
        squared = np.where(groups[block, None] == groups[others], squared.max(axis=1, keepdims=True), squared)
        distances[block] = np.log(np.maximum(np.partition(squared, rank)[:, rank], 1e-9))
    return distances > _far(distances)


def is_familiar(fitted: Arrays, profile: Floats) -> bool:
    return bool(_log_distances(fitted, profile[None])[0] <= fitted["limit"][0])


def _references(profiles: Floats) -> Arrays:
    kept = profiles[:: -(-len(profiles) // REFERENCES)].astype(float)
    covariance = np.cov(kept.T, ddof=0)
    covariance += (SHRINKAGE * covariance.diagonal().mean() + 1e-9) * np.eye(len(covariance))
    whitening = np.linalg.cholesky(np.linalg.inv(covariance))
    return {"whitening": whitening, "references": kept @ whitening}


def _log_distances(fitted: Arrays, profiles: Floats) -> Floats:
    squared = _squared_distances(profiles @ fitted["whitening"], fitted["references"])
    return np.asarray(np.log(np.maximum(np.sort(squared)[:, :NEIGHBOURS].mean(axis=1), 1e-9)))


def _squared_distances(points: Floats, others: Floats) -> Floats:
    return np.asarray((points**2).sum(axis=1)[:, None] + (others**2).sum(axis=1) - 2 * points @ others.T)


def _far(distances: Floats) -> float:
    return float(np.median(distances)) + max(_FAR_DEVIATIONS * _deviation(distances), _LEAST_FAR)


def _deviation(distances: Floats) -> float:
    """Like the standard deviation, but no few images can move it."""
    return 1.48 * float(np.median(np.abs(distances - np.median(distances))))
