"""DICOM Segmentation objects. Each of their frames says from which image, and frame, it was derived."""

from typing import Any, BinaryIO, NamedTuple

import numpy as np
from pydicom import Dataset

from grade_cli.arrays import Mask
from grade_cli.errors import RowError
from grade_cli.inputs.dicom.file import parse, tags, text
from grade_cli.inputs.outlines.errors import check_shape
from grade_cli.inputs.outlines.labels import Label, choose
from grade_cli.inputs.outlines.target import DEFAULT_PLANE, Target
from grade_cli.inputs.pictures import limits

_CLASSES = ("1.2.840.10008.5.1.4.1.1.66.4", "1.2.840.10008.5.1.4.1.1.66.7")  # the second is a label map
_GROUPS = ("PerFrameFunctionalGroupsSequence", "SharedFunctionalGroupsSequence")
_REFERENCE_TAGS = tags("ReferencedSeriesSequence", "SourceImageSequence", *_GROUPS)
_REMEDY = "export it again from the image itself, or as NRRD or PNG"


class _Source(NamedTuple):
    place: int  # among the SEG's own frames, from 0
    uid: str
    frame: int  # of the image, from 1; 0 if it is not stated
    preserved: str  # whether pixels correspond one to one: YES, NO, REORIENTED_ONLY or empty


def is_seg(file: BinaryIO) -> bool:
    wanted = tags("SOPClassUID")
    found = text(parse(file, wanted, last_tag=max(wanted) + 1).elements, "SOPClassUID")
    file.seek(0)
    return found in _CLASSES


def referenced_uids(file: BinaryIO) -> set[str]:
    return {source.uid for source in _sources(parse(file, _REFERENCE_TAGS).elements)}


def read_seg(file: BinaryIO, target: Target, label: str) -> Mask:
    if not is_seg(file):
        raise RowError("it is a DICOM file but not a segmentation (SEG); name the outline, not the image")
    dicom = parse(file, tags("Rows", "Columns"))
    check_shape((int(dicom.elements.Rows), int(dicom.elements.Columns)), target.shape)
    dicom.stream.seek(limits.MAX_LABEL_MAP_BYTES)  # which counts a deflated file as it will be once inflated
    size = limits.MAX_LABEL_MAP_BYTES + len(dicom.stream.read(1))
    limits.check_bytes(size, limits.MAX_LABEL_MAP_BYTES, "the file", "outline a still or a shorter clip")
    from highdicom.seg import segread  # slow to import, and `scan` needs only the references

    file.seek(0)
    seg = segread(file)
    segments = [Label(int(each.SegmentNumber), text(each, "SegmentLabel")) for each in seg.SegmentSequence]
    numbers = [each.number for each in choose(label, [each for each in segments if each.number])]
    drawn = [source for source in _of_image(_sources(seg), target) if _inside(seg, source, numbers).any()]
    unplaced = [source for source in drawn if not source.frame]
    if len(unplaced) > len(numbers):
        raise RowError(f"it does not say to which frame each of its outlines belongs; {_REMEDY}")
    frames = {source.frame for source in drawn}
    if unplaced:
        target.require_stated_frame()
    elif target.frame or frames != {1}:
        target.frame_among(frames)
    inside = np.zeros(target.shape, np.bool_)
    for source in drawn:
        if source.frame in (0, target.frame or 1):
            _require_same_grid(seg, source, target)
            inside |= _inside(seg, source, numbers)
    return inside


def _group(seg: Dataset, index: int, keyword: str) -> list[Dataset]:
    """What one frame says of itself, or else what all share."""
    for groups, at in zip(_GROUPS, (index, 0), strict=True):
        if seg.get(groups) and (items := seg[groups][at].get(keyword)):
            return list(items)
    return []


def _sources(seg: Dataset) -> list[_Source]:
    series = seg.get("ReferencedSeriesSequence") or ()
    of_all = seg.get("SourceImageSequence") or [
        image for each in series for image in each.get("ReferencedInstanceSequence") or ()
    ]
    sources = []
    for index in range(len(seg.get(_GROUPS[0]) or [None])):
        derivations = _group(seg, index, "DerivationImageSequence")
        own = [image for each in derivations for image in each.get("SourceImageSequence") or ()]
        for image in own or (of_all if len(of_all) == 1 else ()):
            uid, preserved = text(image, "ReferencedSOPInstanceUID"), text(image, "SpatialLocationsPreserved")
            frames = np.ravel(image.get("ReferencedFrameNumber") or 0).tolist()
            sources += [
                _Source(index, uid, int(frame), preserved) for frame in frames if own or len(frames) == 1
            ]
    return sources


def _of_image(sources: list[_Source], target: Target) -> list[_Source]:
    uids = {source.uid for source in sources} - {""}
    if not uids:
        raise RowError(f"it does not say which image it outlines; {_REMEDY}")
    if target.path is None:
        if len(uids) > 1:
            raise RowError("it outlines several images; give the image as a file")
        return sources
    if target.uid not in uids:
        raise RowError(
            "it outlines another image, by its SOP Instance UID; name the DICOM file on which it was drawn. "
            "If either was de-identified since, export the outline as NRRD or PNG"
        )
    return [source for source in sources if source.uid == target.uid]


def _inside(seg: Any, source: _Source, numbers: list[int | None]) -> Mask:
    if seg.SegmentationType == "LABELMAP":
        return np.isin(seg.get_stored_frame(source.place + 1), np.array(numbers))
    if _group(seg, source.place, "SegmentIdentificationSequence")[0].ReferencedSegmentNumber not in numbers:
        return np.zeros((1, 1), np.bool_)
    return np.asarray(seg.get_stored_frame(source.place + 1) > seg.get("MaximumFractionalValue", 1) / 2)


def _require_same_grid(seg: Dataset, source: _Source, target: Target) -> None:
    plane = target.plane or DEFAULT_PLANE
    stated = [each.ImageOrientationPatient for each in _group(seg, source.place, "PlaneOrientationSequence")]
    is_aligned = all(np.allclose(list(axes), [*plane.across, *plane.down], atol=0.01) for axes in stated)
    if source.preserved != "YES" and (source.preserved or not is_aligned):
        raise RowError(f"it was turned or resampled, so its pixels are not the image's; {_REMEDY}")
