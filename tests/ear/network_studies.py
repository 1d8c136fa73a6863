"""Tiny training sets for the eardrum networks."""

import importlib.util

import cv2
import numpy as np
import pytest

from grade_cli.features.view import View
from grade_cli.learning.bases import Training

needs_deep = pytest.mark.skipif(
    not all(map(importlib.util.find_spec, ("torch", "transformers"))), reason="the extra `deep` is absent"
)


def drum(seed, *, spot, side=16):
    """A pink picture; with `spot`, its top left has a dark green patch."""
    random = np.random.default_rng(seed)
    picture = random.normal((200, 140, 130), 6, (side, side, 3)) + random.normal(0, 4)
    if spot:
        picture[side // 8 : side // 2, side // 8 : side // 2] = (20, 90, 20)
    return picture.clip(0, 255).astype(np.uint8)


def encoded(picture):
    return [{"descriptors": picture[None]}]


def view_of(picture):
    return View(picture[..., 1], np.ones(picture.shape[:2], bool), (0, 0, *picture.shape[:2]), picture)


def training_of(encodings, labels, groups=None, **more):
    groups = np.arange(len(labels)) // 2 if groups is None else np.array(groups)
    return Training(("abnormal", "normal"), False, np.array(labels), groups, encodings.__getitem__, 0, **more)


def drums(normal, abnormal, **more):
    labels = [1] * normal + [0] * abnormal
    return training_of([encoded(drum(i, spot=not label)) for i, label in enumerate(labels)], labels, **more)


def photographs(folder, grades):
    """Rows of lit discs, in which any grade but `healthy` has the patch."""
    rows = []
    for index, grade in enumerate(grades):
        disc = cv2.circle(np.zeros((160, 160), np.uint8), (80, 80), 76, 1, -1)
        picture = cv2.resize(drum(index, spot=False), (160, 160))
        if grade != "healthy":
            cv2.circle(picture, (70, 70), 30, (230, 220, 40), -1)
        path = folder / f"ear{index}.png"
        cv2.imwrite(str(path), (picture * disc[..., None])[..., ::-1])
        rows.append({"path": str(path), "grade": grade, "patient": f"child{index}"})
    return rows


def assert_same(one, other):
    assert one.keys() == other.keys()
    for name in one:
        np.testing.assert_array_equal(one[name], other[name], err_msg=name)
