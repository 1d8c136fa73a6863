"""Where local descriptors are taken."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

import vlfeat_ext
from grade_cli.arrays import Floats, Mask
from grade_cli.features.view import Detector, View
from grade_cli.settings import setting

DENSE_RADIUS = 2  # of a frame, in the pixels of its own level; a descriptor reaches 4 radii each way


@dataclass(frozen=True)
class HarrisLaplace(Detector):
    """The strongest corners inside the tissue, each at its own scale."""

    points: int = setting(1000, "Descriptors an image, at most", within=(20, 50_000))
    affine: bool = setting(True, "Adapt each region to the ellipse of its structure")

    def frames(self, view: View) -> Floats:
        return vlfeat_ext.harris_laplace(
            view.image, mask=view.field, max_points=self.points, affine=self.affine
        )


@dataclass(frozen=True)
class Level:
    """The image halved some number of times, and a grid of places in it."""

    image: Floats
    zoom: int  # the view's pixels to one of these
    step: int
    inside: Mask  # (grid rows, grid columns): which places, at multiples of `step`, lie in the tissue

    def places(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Rows and columns, in this level's pixels."""
        rows, columns = np.nonzero(self.inside)
        return rows * self.step, columns * self.step

    def frames(self) -> Floats:
        rows, columns = self.places()
        frames = np.zeros((len(rows), 6), np.float32)
        frames[:, 0], frames[:, 1], frames[:, 2], frames[:, 5] = columns, rows, DENSE_RADIUS, DENSE_RADIUS
        return frames * self.zoom


@dataclass(frozen=True)
class Dense(Detector):
    """An even grid over the tissue, at scales that double."""

    points: int = setting(2000, "Descriptors an image, roughly, over all scales", within=(20, 50_000))
    scales: int = setting(4, "How many scales; the finest spans 16 pixels", within=(1, 6))

    def levels(self, view: View) -> Iterator[Level]:
        spacing = np.sqrt(np.count_nonzero(view.field) * self.scales / self.points)
        image: Any = view.image
        for zoom in (2**octave for octave in range(self.scales)):
            step = max(round(spacing / zoom), 1)
            yield Level(image, zoom, step, view.field[:: step * zoom, :: step * zoom])
            image = cv2.pyrDown(image)

    def frames(self, view: View) -> Floats:
        return np.concatenate([level.frames() for level in self.levels(view)])
