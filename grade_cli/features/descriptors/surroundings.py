"""What lies where in the whole field of view: all that the finder of outlines knows of an image."""

from dataclasses import dataclass

import cv2
import numpy as np

from grade_cli.features.descriptors.backbone import Backbone
from grade_cli.features.network import start_pass
from grade_cli.features.view import Detector, View
from grade_cli.storage.cache import Arrays

SIDE = 128  # outlines are this many cells across the view's box, whatever its shape
_DEPTHS = (7 / 12, 11 / 12)


@dataclass(frozen=True)
class Surroundings(Backbone):
    """A pretrained network's features of every patch of the view, and where the tissue is."""

    def describe(self, view: View, detector: Detector | None) -> Arrays:
        square = cv2.resize(view.grey, (self.side, self.side), interpolation=cv2.INTER_AREA)
        count, layer = start_pass(self.folder, np.dstack([square] * 3))
        features = np.dstack([layer(max(round(depth * count), 1))[1] for depth in _DEPTHS])
        steps = np.abs(features).max(axis=(0, 1)) / 127 + 1e-9
        cover = cv2.resize(view.field.astype(np.float32), (SIDE, SIDE), interpolation=cv2.INTER_AREA)
        return {
            "descriptors": np.rint(features / steps).astype(np.int8),
            "steps": steps,
            "field": cover >= cover.max() / 2,
        }
