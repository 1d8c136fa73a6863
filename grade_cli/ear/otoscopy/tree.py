"""A shallow decision tree on the vocabulary, for classes that the paper's rules were not written for."""

import math

import numpy as np

from grade_cli.arrays import Floats, Indices
from grade_cli.ear.otoscopy.words import WORDS, finding
from grade_cli.learning.calibration import balancing_weights
from grade_cli.storage.cache import Arrays

DEPTH = 3  # or more, if there would be fewer than two leaves a class


def fit(values: Floats, labels: Indices) -> Arrays:
    from sklearn.tree import DecisionTreeClassifier

    classes = int(labels.max()) + 1
    depth = max(DEPTH, math.ceil(math.log2(2 * classes)))
    grown = DecisionTreeClassifier(max_depth=depth, min_weight_fraction_leaf=0.1 / classes, random_state=0)
    nodes = grown.fit(values, labels, balancing_weights(labels)).tree_
    counts = nodes.value[:, 0] * nodes.weighted_n_node_samples[:, None] + 1  # Laplace's rule
    return {
        "children": np.stack([nodes.children_left, nodes.children_right], axis=1),
        "words": nodes.feature.copy(),
        "thresholds": nodes.threshold.copy(),
        "shares": counts / counts.sum(axis=1, keepdims=True),
    }


def shares(rules: Arrays, row: Floats) -> Floats:
    """Of each class among images like this one, before calibration."""
    return np.asarray(rules["shares"][_descend(rules, row)[-1]])


def path(rules: Arrays, row: Floats) -> list[str]:
    asked = [(rules["words"][node], rules["thresholds"][node]) for node in _descend(rules, row)[:-1]]
    steps = [f"{finding(WORDS[word], row[word], threshold)}." for word, threshold in asked]
    return ["These classes are not aom, ome and noe, so a shallow tree stands in for the grammar.", *steps]


def _descend(rules: Arrays, row: Floats) -> list[int]:
    nodes = [0]
    # A child follows its parent and a leaf's is -1, so even a damaged tree ends.
    while rules["children"][node := nodes[-1]].min() > node:
        nodes.append(rules["children"][node, int(row[rules["words"][node]] > rules["thresholds"][node])])
    return nodes
