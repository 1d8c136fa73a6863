"""Names for the kinds of array that every layer passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]  # one for each image or class
Mask = NDArray[np.bool_]  # one for each pixel
