"""What the CBAM network is shown and how fast it learns: Table 1 of its paper."""

import math

import cv2
import numpy as np

from grade_cli.arrays import Indices
from grade_cli.ear.networks.picture import Squares

BATCH = 24
LEAST_RATE, PEAK_RATE, PEAK_DECAY = 1e-6, 1e-3, 0.9
FIRST_CYCLE = 10  # epochs; each later cycle is twice as long


def learning_rate(epoch: float, epochs: int) -> float:
    """Cosine annealing with warm restarts. The last cycle is fitted to the run, which so ends annealed."""
    start, length, peak = 0, FIRST_CYCLE, PEAK_RATE
    while epochs - (start + length) >= length:  # a shorter cycle would undo more than it learnt
        if epoch < start + length:
            break
        start, length, peak = start + length, 2 * length, peak * PEAK_DECAY
    else:
        length = epochs - start
    return LEAST_RATE + (peak - LEAST_RATE) * (1 + math.cos(math.pi * (epoch - start) / length)) / 2


def balanced_batches(labels: Indices, random: np.random.Generator) -> list[Indices]:
    """One epoch, in which each class's images are repeated until they are as many as the largest's."""
    most = np.bincount(labels).max()
    rows = [np.resize(random.permutation(np.flatnonzero(labels == each)), most) for each in np.unique(labels)]
    order = random.permutation(np.concatenate(rows))
    return np.array_split(order, -(-len(order) // BATCH))


def augmented(picture: Squares, random: np.random.Generator) -> Squares:
    side, shape = len(picture), picture.shape
    flip_rows, flip_columns, relight, move = random.random(4) < (0.5, 0.5, 0.3, 0.5)
    changed = np.ascontiguousarray(picture[:: -1 if flip_rows else 1, :: -1 if flip_columns else 1])
    if relight:
        contrast, brightness = random.uniform(-0.2, 0.2, 2)
        changed = np.clip(changed * (1 + contrast) + 255 * brightness, 0, 255).astype(np.uint8)
    if move:
        centre = (side - 1) / 2
        matrix = cv2.getRotationMatrix2D((centre, centre), random.uniform(-20, 20), random.uniform(0.8, 1.2))
        matrix[:, 2] = matrix[:, 2] + side * random.uniform(-0.2, 0.2, 2)
        moved = cv2.warpAffine(changed, matrix, (side, side), borderMode=cv2.BORDER_REFLECT_101)
        changed = np.asarray(moved, np.uint8)
    return changed.reshape(shape)
