"""The paper's three classifiers of single A-lines. scikit-learn fits them; NumPy alone applies them."""

from collections.abc import Callable
from itertools import combinations
from typing import NamedTuple

import numpy as np

from grade_cli.arrays import Floats, Indices
from grade_cli.storage.cache import Arrays

TREES = 30
_BLOCK = 256  # A-lines compared with the stored ones at a time, to bound memory


class Lines(NamedTuple):
    """Standardised A-lines without gaps, about equally many of each class."""

    values: Floats
    labels: Indices
    subjects: Indices


class Classifier(NamedTuple):
    fit: Callable[[Lines, int], Arrays]  # given a seed
    label: Callable[[Arrays, Floats], Indices]


def fit_forest(lines: Lines, seed: int) -> Arrays:
    """Each tree draws subjects, not A-lines: a scan's lines are near copies, so trees would be too."""
    from sklearn.tree import DecisionTreeClassifier

    random = np.random.default_rng(seed)
    subjects, subject_of = np.unique(lines.subjects, return_inverse=True)
    trees, draws = [], []
    for _ in range(TREES):
        draws.append(np.bincount(random.integers(len(subjects), size=len(subjects)), minlength=len(subjects)))
        tree = DecisionTreeClassifier(
            max_features="sqrt", min_samples_leaf=3, random_state=random.integers(2**31)
        )
        trees.append(tree.fit(lines.values, lines.labels, sample_weight=draws[-1][subject_of]).tree_)
    roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
    children = [
        np.column_stack([tree.children_left, tree.children_right]) + root
        for tree, root in zip(trees, roots, strict=True)
    ]
    return {
        "roots": roots,
        "children": np.concatenate(children).astype(np.int32),
        "features": np.concatenate([tree.feature for tree in trees]).astype(np.int32),  # negative in a leaf
        "thresholds": np.concatenate([tree.threshold for tree in trees]),
        "shares": np.concatenate([tree.value[:, 0] for tree in trees]).astype(np.float32),
        "present": np.unique(lines.labels),
        "drawn": np.array(draws) > 0,
    }


def label_by_forest(forest: Arrays, values: Floats) -> Indices:
    return np.asarray(forest["present"][_leaf_shares(forest, values).sum(axis=1).argmax(axis=1)])


def usefulness(lines: Lines, seed: int) -> Floats:
    """For each feature, how far shuffling it raises the error of trees on the subjects that they left out."""
    forest, random = fit_forest(lines, seed), np.random.default_rng(seed)
    some = slice(None, None, -(-len(lines.labels) // 1000))
    left_out = ~forest["drawn"].T[np.unique(lines.subjects, return_inverse=True)[1][some]]

    def errors(values: Floats) -> int:
        labels = forest["present"][_leaf_shares(forest, values).argmax(axis=2)]
        return int(np.count_nonzero(left_out & (labels != lines.labels[some, None])))

    counts = []
    for feature in range(lines.values.shape[1]):
        shuffled = lines.values[some].copy()
        random.shuffle(shuffled[:, feature])
        counts.append(errors(shuffled))
    return np.asarray(np.array(counts, float) - errors(lines.values[some]))


def _leaf_shares(forest: Arrays, values: Floats) -> Floats:
    """(A-lines, trees, classes). All descend together, a level at a time."""
    trees = len(forest["roots"])
    nodes = np.tile(forest["roots"], len(values))
    moving = np.arange(len(nodes))
    while len(moving := moving[forest["features"][nodes[moving]] >= 0]):
        at = nodes[moving]
        goes_right = values[moving // trees, forest["features"][at]] > forest["thresholds"][at]
        nodes[moving] = forest["children"][at, goes_right.view(np.uint8)]
    return np.asarray(forest["shares"][nodes].reshape(len(values), trees, -1))


def fit_svm(lines: Lines, seed: int) -> Arrays:
    """One Gaussian machine for each pair of classes, with C = 1 and a gamma of 1 over the features."""
    from sklearn.svm import SVC

    pairs = np.array(list(combinations(np.unique(lines.labels), 2)))
    duals, intercepts = np.zeros((len(lines.labels), len(pairs)), np.float32), np.zeros(len(pairs))
    for index, pair in enumerate(pairs):
        rows = np.flatnonzero(np.isin(lines.labels, pair))
        machine = SVC(gamma="auto", random_state=seed).fit(lines.values[rows], lines.labels[rows])
        duals[rows[machine.support_], index], intercepts[index] = machine.dual_coef_[0], machine.intercept_[0]
    used = duals.any(axis=1)
    return {"points": lines.values[used], "duals": duals[used], "intercepts": intercepts, "pairs": pairs}


def label_by_svm(svm: Arrays, values: Floats) -> Indices:
    def label(distances: Floats) -> Indices:
        margins = np.exp(-distances / values.shape[1]) @ svm["duals"] + svm["intercepts"]
        winners = np.where(margins > 0, svm["pairs"][:, 1], svm["pairs"][:, 0])
        return np.asarray(np.eye(svm["pairs"].max() + 1)[winners].sum(axis=1).argmax(axis=1))

    return _by_distance(label, svm["points"], values)


def fit_nearest(lines: Lines, seed: int) -> Arrays:
    # Scores and grades tie, and the first of equals wins, so no class may come first by its place.
    order = np.random.default_rng(seed).permutation(len(lines.labels))
    return {"points": lines.values[order], "labels": lines.labels[order]}


def label_by_nearest(stored: Arrays, values: Floats) -> Indices:
    return _by_distance(
        lambda distances: stored["labels"][distances.argmin(axis=1)], stored["points"], values
    )


def _by_distance(label: Callable[[Floats], Indices], points: Floats, values: Floats) -> Indices:
    """`label` is given squared distances, a row for each A-line and a column for each point."""
    lengths = (points**2).sum(axis=1)
    blocks = np.split(values, range(_BLOCK, len(values), _BLOCK))
    return np.concatenate(
        [label((each**2).sum(axis=1)[:, None] + lengths - 2 * each @ points.T) for each in blocks]
    )


CLASSIFIERS = {
    "forest": Classifier(fit_forest, label_by_forest),
    "svm": Classifier(fit_svm, label_by_svm),
    "nearest": Classifier(fit_nearest, label_by_nearest),
}
