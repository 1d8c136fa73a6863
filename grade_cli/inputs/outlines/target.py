"""The image that an outline is to be laid on."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from grade_cli.errors import RowError
from grade_cli.inputs.pictures.file_access import reading
from grade_cli.inputs.pictures.file_kinds import PICTURES, file_kind
from grade_cli.messages import some_of

NO_OUTLINE = (
    "it has no outline of the placenta in this image; draw one or, if none is in view, set placenta=no and "
    "empty the `mask` cell"
)


@dataclass(frozen=True)
class Plane:
    """Where an image lies in the patient, in DICOM's millimetres: to the left, the back and the head."""

    across: NDArray[np.float64]
    down: NDArray[np.float64]
    corner: NDArray[np.float64]  # of the first pixel


# Where ITK, and so ITK-SNAP and 3D Slicer, put an image that does not say.
DEFAULT_PLANE = Plane(np.array([1.0, 0, 0]), np.array([0, 1.0, 0]), np.zeros(3))


@dataclass(frozen=True)
class Target:
    shape: tuple[int, int]  # height and width
    path: Path | None = None
    frame: int | None = None  # the one that was read, from 1
    frames: int | None = None
    frame_is_stated: bool = True  # by the user, rather than chosen for its sharpness

    def frame_among(self, outlined: Collection[int]) -> int:
        """The frame that was read, if it is one of those that have an outline."""
        if not outlined:
            raise RowError(NO_OUTLINE)
        if self.frame is None or self.frame not in outlined:
            cause = f"frame {self.frame} has no outline" if self.frame else "it outlines a clip"
            listed = some_of([str(frame) for frame in sorted(outlined)], 10)
            raise RowError(f"{cause}; write one that has in the `frame` column ({listed})")
        return self.frame

    def require_stated_frame(self) -> None:
        """For an outline that does not record its frame: the placenta moves from one to the next."""
        if (self.frames or 1) > 1 and not self.frame_is_stated:
            raise RowError(
                "it does not say on which frame of the clip it was drawn; write that in the `frame` column"
            )

    def require_unturned(self) -> None:
        """For the programs that may show a picture as it is stored, whatever its EXIF orientation."""
        if self.path is None:
            return
        with reading(self.path) as file:
            is_picture = file_kind(file) in PICTURES
            if is_picture and Image.open(file).getexif().get(ExifTags.Base.Orientation) in range(2, 9):
                raise RowError(
                    "the image is stored turned, and the outline does not say which way up it was shown; "
                    "save the image upright as PNG, and outline that"
                )

    @cached_property
    def plane(self) -> Plane | None:
        """None for pictures, and for most ultrasound DICOMs."""
        axes, corner = _dicom_texts(self.path, "ImageOrientationPatient", "ImagePositionPatient")
        if len(axes) != 6:
            return None
        across, down = np.array(axes, np.float64).reshape(2, 3)
        return Plane(across, down, np.array(corner if len(corner) == 3 else [0, 0, 0], np.float64))

    @cached_property
    def uid(self) -> str:
        return instance_uid(self.path)


def instance_uid(image: Path | None) -> str:
    """By which a DICOM SEG refers to an image; empty if that is not DICOM."""
    return "".join(_dicom_texts(image, "SOPInstanceUID")[0])


def _dicom_texts(path: Path | None, *keywords: str) -> list[list[str]]:
    """The values of each element."""
    if path:
        with reading(path) as file:
            if file_kind(file) == "DICOM":
                from grade_cli.inputs.dicom.file import parse, tags

                elements = parse(file, tags(*keywords), last_tag=max(tags(*keywords)) + 1).elements
                return [list(map(str, np.ravel(elements.get(keyword) or []))) for keyword in keywords]
    return [[] for _ in keywords]
