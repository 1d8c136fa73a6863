"""The files of the `mask` column: a picture, or the outlines that LabelMe saves."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from grade_cli.errors import RowError
from grade_cli.inputs.outlines.labelme import read_labelme
from grade_cli.inputs.outlines.painted import read_mask_picture
from grade_cli.inputs.paths import PathLike
from grade_cli.inputs.pictures.file_access import reading
from grade_cli.inputs.pictures.file_kinds import PICTURES, file_kind
from grade_cli.inputs.pictures.stills import PictureFile
from grade_cli.inputs.tables.cells import id_key, is_missing


def read_mask(path: PathLike, shape: tuple[int, int], label: str | int = "") -> NDArray[np.bool_]:
    """The region to grade in an image of `shape`, (height, width). Every failure is a RowError.

    `label` chooses among several: a value such as "2", a colour such as "#ff0000", or a name in LabelMe.
    """
    path, label = Path(path), "" if is_missing(str(label)) else id_key(str(label))
    try:
        with reading(path) as file:
            kind = file_kind(file)
            if kind in PICTURES:
                mask = read_mask_picture(PictureFile(file, kind), shape, label)
            else:
                mask = read_labelme(file, shape, label)
        if not mask.any():
            raise RowError("it is empty; mark the placenta in white on black, or outline it in LabelMe")
    except RowError as error:
        raise RowError(f"mask {path.name}: {error}") from None  # the caller names only the image
    return mask
