"""The picture itself, for networks that learn from pixels."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from grade_cli.errors import UsageError
from grade_cli.features.view import Descriptor, Detector, View
from grade_cli.learning.bases import Training
from grade_cli.settings import setting
from grade_cli.storage.cache import Arrays

Squares = NDArray[np.uint8]  # (..., side, side, planes)

_FILTER_SIDE = 256  # filters run at one size, so that they find the same edges whatever the camera


@dataclass(frozen=True)
class Picture(Descriptor):
    """The tissue as a square picture: in colour, with local contrast equalised, or as edges."""

    side: int = setting(224, "The tissue is resized to a square of so many pixels", within=(16, 512))
    look: str = setting("rgb", "What the picture shows", choices=("rgb", "equalised", "canny", "sobel"))

    def describe(self, view: View, detector: Detector | None) -> Arrays:
        if self.look != "rgb":
            picture = _filtered(square(view.grey, _FILTER_SIDE), self.look)
            picture *= square(view.field.view(np.uint8), _FILTER_SIDE)
        else:
            picture = np.dstack([view.grey] * 3) if view.colour is None else view.colour
        return {"descriptors": square(picture, self.side).reshape(1, self.side, self.side, -1)}


def square(picture: Squares, side: int) -> Squares:
    method = cv2.INTER_AREA if min(picture.shape[:2]) >= side else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(picture, (side, side), interpolation=method), np.uint8)


def pictures_of(encodings: Sequence[Arrays]) -> list[Squares]:
    """One image's picture in each channel."""
    if not all(np.ndim(each.get("descriptors", ())) == 4 for each in encodings):
        raise UsageError("this learner needs pixels. Give every channel descriptor=picture and method=none.")
    return [each["descriptors"][0] for each in encodings]


def training_pictures(training: Training) -> list[Squares]:
    """For each channel, the pictures of all the images."""
    by_image = (pictures_of(training.load(image)) for image in range(len(training.labels)))
    return [np.array(channel) for channel in zip(*by_image, strict=True)]


def _filtered(grey: Squares, look: str) -> Squares:
    picture = cv2.createCLAHE(clipLimit=4, tileGridSize=(8, 8)).apply(grey)
    if look != "equalised":
        picture = cv2.GaussianBlur(cv2.GaussianBlur(picture, (3, 3), 0), (3, 3), 0)
    if look == "canny":
        picture = cv2.Canny(picture, 10, 250)
    if look == "sobel":
        picture = cv2.convertScaleAbs(cv2.Sobel(picture, cv2.CV_16S, 1, 0))
    return np.asarray(picture, np.uint8)
