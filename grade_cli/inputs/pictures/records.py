"""What is known of one image, whatever kind of file held it."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Region:
    """A pane that the scanner declared, clipped to the image; `right` and `bottom` are exclusive."""

    kind: Literal["tissue", "flow", "other"]  # other: M-mode, spectra, waveforms and graphics
    left: int
    top: int
    right: int
    bottom: int


@dataclass(frozen=True)
class Scan:
    """One frame's pixels and geometry. It holds no identifier."""

    grey: NDArray[np.uint8]  # (height, width); 0 is no echo
    colour: NDArray[np.uint8] | None = None  # (height, width, 3) RGB; None when every pixel is grey
    regions: tuple[Region, ...] = ()
    pixel_mm: float | None = None  # a pixel's width, where the file's spacing can be trusted
    aspect: float = 1.0  # a pixel's height over its width
    frames: int = 1
    frame: int = 1  # the one that was read, from 1
    full_depth: NDArray[Any] | None = (
        None  # if asked for and finer than `grey`: full-scale uint16, or float32
    )


@dataclass(frozen=True)
class Header:
    """Whose image it is and where it was made. Unknown fields are empty; names are never read."""

    patient: str = ""
    study: str = ""  # the study instance UID
    date: str = ""  # of the study, as YYYY-MM-DD
    site: str = ""
    scanner: str = ""  # maker and model
    accession: str = ""  # the hospital's number for the examination
