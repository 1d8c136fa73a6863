"""Random choices. One seed fixes a whole screen."""

import math
import random

import cv2
import numpy as np


def seed(number):
    random.seed(number)
    cv2.setRNGSeed(number + 1)


def maybe(probability):
    return random.random() < probability


def scale(low, high):
    """As likely to be doubled as halved."""
    return math.exp(random.uniform(math.log(low), math.log(high)))


def whole(low, high):
    return round(random.uniform(low, high))


def noise(height, width):
    return cv2.randn(np.empty((height, width), np.float32), 0, 1)


def clouds(height, width, rows, columns):
    """Smooth noise, with about so many swings down and across."""
    coarse = noise(max(int(rows), 1), max(int(columns), 1))
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def as_levels(values):
    return np.clip(values + 0.5, 0, 255).astype(np.uint8)
