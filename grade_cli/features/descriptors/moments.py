"""The shape of the grey histogram."""

from dataclasses import dataclass

import numpy as np

from grade_cli.features.view import Descriptor, Detector, View
from grade_cli.storage.cache import Arrays


@dataclass(frozen=True)
class Moments(Descriptor):
    """The variance, skewness and kurtosis of the tissue's grey values (Liu, Zheng and Lin, 2009)."""

    def describe(self, view: View, detector: Detector | None) -> Arrays:
        counts = np.bincount(view.grey[view.field], minlength=256)
        shares = counts / max(int(counts.sum()), 1)
        offsets = np.linspace(0, 1, 256) - shares @ np.linspace(0, 1, 256)
        variance = max(float(shares @ offsets**2), 1e-12)
        moments = variance, shares @ offsets**3 / variance**1.5, shares @ offsets**4 / variance**2
        return {"descriptors": np.array([moments], np.float32)}
