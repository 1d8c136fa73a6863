"""Folds that keep each group whole and share each class out evenly."""

import numpy as np

from grade_cli.arrays import Indices
from grade_cli.errors import UsageError

_ATTEMPTS = 20


def groups_per_class(labels: Indices, groups: Indices, classes: int) -> Indices:
    return np.bincount(np.unique(groups * classes + labels) % classes, minlength=classes)


def assign_folds(labels: Indices, groups: Indices, folds: int, seed: int, *, keep: int = 1) -> Indices:
    """A fold for each image, from 0. No fold is empty, so there are fewer if groups are scarce.

    Whichever fold is held out, at least `keep` groups of every class remain to train on.
    """
    _, group_of = np.unique(groups, return_inverse=True)
    counts = np.zeros((group_of.max() + 1, labels.max() + 1))
    np.add.at(counts, (group_of, labels), 1)
    counts = counts[:, counts.any(axis=0)]
    folds = min(folds, len(counts))
    random = np.random.default_rng(seed)
    for attempt in range(_ATTEMPTS):
        # If even shares of images leave a class short, go for even shares of groups.
        sizes = np.sign(counts) if attempt else counts
        fold_of = _spread(sizes / sizes.sum(axis=0), folds, random)
        if all(np.count_nonzero(counts[fold_of != fold], axis=0).min() >= keep for fold in range(folds)):
            return np.asarray(fold_of[group_of])
    raise UsageError(
        f"the patients cannot be dealt into {folds} folds that each leave every grade enough to train on. "
        "Label more patients of the rarest grade, or raise --folds."
    )


def _spread(shares: np.ndarray, folds: int, random: np.random.Generator) -> Indices:
    """Deals out groups, largest first, each to the fold that holds least of its classes."""
    shuffled = random.permutation(len(shares))
    held = np.zeros((folds, shares.shape[1]))
    fold_of = np.empty(len(shares), np.intp)
    for group in shuffled[np.argsort(-shares[shuffled].sum(axis=1), kind="stable")]:
        fold = np.lexsort((held.sum(axis=1), (held @ shares[group]).round(12)))[0]
        held[fold] += shares[group]
        fold_of[group] = fold
    return fold_of
