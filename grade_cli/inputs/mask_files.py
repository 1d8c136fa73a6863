"""The files of the `mask` column. Each format's library is imported when a file needs it."""

from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from grade_cli.arrays import Mask
from grade_cli.errors import RowError
from grade_cli.inputs.outlines.coco_file import load_coco
from grade_cli.inputs.outlines.kinds import outline_kind
from grade_cli.inputs.outlines.labelme import read_labelme
from grade_cli.inputs.outlines.painted import read_mask_picture
from grade_cli.inputs.outlines.target import Target
from grade_cli.inputs.paths import PathLike
from grade_cli.inputs.pictures.file_access import reading
from grade_cli.inputs.pictures.file_kinds import PICTURES
from grade_cli.inputs.pictures.stills import PictureFile
from grade_cli.inputs.tables.cells import id_key, is_missing
from grade_cli.storage.cache import file_digest, key_of


def read_mask(
    path: PathLike,
    shape: tuple[int, int],
    label: str | int = "",
    *,
    image: PathLike | None = None,
    frame: int | None = None,
) -> Mask:
    """The region to grade in an image of `shape`, (height, width). Every failure is a RowError.

    `label` chooses among several: a value such as "2", a colour such as "#ff0000", or a name.
    A file that covers many images needs the `image`'s path, and one that covers a clip its `frame`, from 1.
    """
    height, width = shape
    target = Target((height, width), Path(image).absolute() if image else None, frame)
    return read_outline(Path(path), target, str(label))


def read_outline(path: Path, target: Target, label: str) -> Mask:
    try:
        with reading(path) as file:
            mask = _read(path, file, target, "" if is_missing(label) else id_key(label))
        if not mask.any():
            raise RowError("it is empty; mark the placenta in white on black, or outline it in LabelMe")
    except RowError as error:
        raise RowError(f"mask {path.name}: {error}") from None  # the caller names only the image
    return mask


def outline_digest(path: Path, image: Path | None) -> str:
    """For cache keys. Of a COCO file, only what it says of this image, which is found by its name."""
    with suppress(RowError), reading(path) as file:  # reading the outline will say what is wrong
        if image and outline_kind(file) == "JSON" and (coco := load_coco(path, file)):
            found = coco.find(image)
            if found or not coco.video_frames:
                return key_of(coco.categories, [(each.shape, each.annotations) for each in found])
    return file_digest(path)


def _read(path: Path, file: BinaryIO, target: Target, label: str) -> Mask:
    kind = outline_kind(file)
    if kind in PICTURES:
        return read_mask_picture(PictureFile(file, kind), target.shape, label)
    if kind == "NIfTI":
        from grade_cli.inputs.outlines.nifti import read_nifti

        return read_nifti(file, target, label)
    if kind == "NRRD":
        from grade_cli.inputs.outlines.slicer import read_nrrd

        return read_nrrd(file, target, label)
    if kind == "ImageJ":
        from grade_cli.inputs.outlines.imagej import read_imagej

        return read_imagej(file, target, label)
    if kind == "DICOM":
        from grade_cli.inputs.outlines.dicom_seg import read_seg

        return read_seg(file, target, label)
    if kind == "JSON" and (coco := load_coco(path, file)):
        from grade_cli.inputs.outlines.coco import read_coco

        return read_coco(coco, target, label)
    return read_labelme(file, target.shape, label)
