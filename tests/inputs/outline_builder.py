"""Outlines in the forms that drawing programs save."""

import json

import highdicom
import nibabel
import nrrd
import numpy as np
import pydicom
from pycocotools import mask as coco_masks
from pydicom.sr.coding import Code

from tests.inputs.dicom_builder import speckle, write_dicom

ITK_AFFINE = np.diag([-1.0, -1, 1, 1])
FLAG = [[4, 2], [30, 2], [30, 10], [12, 10], [12, 25], [4, 25]]  # corners that no turn or mirror keeps
BOX = [[32, 30], [44, 30], [44, 40], [32, 40]]


def flag(shape=(48, 64)):
    inside = np.zeros(shape, bool)
    inside[2:10, 4:30] = inside[2:25, 4:12] = True
    return inside


def box(shape=(48, 64)):
    inside = np.zeros(shape, bool)
    inside[30:40, 32:44] = True
    return inside


def voxels(*frames):
    """Across, down and through the frames."""
    return np.array(frames, np.uint8).T


def write_nifti(path, data, affine=ITK_AFFINE, version=nibabel.Nifti1Image):
    nibabel.save(version(data, affine), path)
    return path


def write_nrrd(path, data, segments=(), **fields):
    """A segment is a name, a value and a layer."""
    directions = np.vstack([np.full((data.ndim - 3, 3), np.nan), np.eye(3)])
    header = {"space": "left-posterior-superior", "space directions": directions, "space origin": [0, 0, 0]}
    for at, segment in enumerate(segments):
        header |= {
            f"Segment{at}_{key}": str(value)
            for key, value in zip(("Name", "LabelValue", "Layer"), segment, strict=False)
        }
    nrrd.write(str(path), data, header | {key.replace("__", " "): value for key, value in fields.items()})
    return path


def polygon(corners, category=1):
    return {"category_id": category, "segmentation": [np.ravel(corners).tolist()]}


def packed_runs(inside, category=1):
    runs = coco_masks.encode(np.asfortranarray(inside, np.uint8))
    return {"category_id": category, "segmentation": runs | {"counts": runs["counts"].decode()}}


def plain_runs(inside, category=1):
    edges = np.flatnonzero(np.diff(inside.T.ravel(), prepend=False))
    counts = np.diff([0, *edges, inside.size]).tolist()
    return {"category_id": category, "segmentation": {"size": inside.shape, "counts": counts}}


def write_coco(path, images, categories=("placenta",), shape=(48, 64)):
    """`images` has the annotations of each file name."""
    saved = {
        "categories": [{"id": number, "name": name} for number, name in enumerate(categories, 1)],
        "images": [
            {"id": at, "file_name": name, "height": shape[0], "width": shape[1]}
            for at, name in enumerate(images)
        ],
        "annotations": [
            each | {"image_id": at} for at, drawn in enumerate(images.values()) for each in drawn
        ],
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(saved))
    return path


def write_source(path, shape=(48, 64), frames=1, uid="1.2.3.4", **elements):
    """An ultrasound image with all that a SEG copies from it."""
    empty = ("PatientBirthDate", "PatientSex", "AccessionNumber", "StudyID", "StudyDate", "StudyTime")
    kind = pydicom.uid.UltrasoundMultiFrameImageStorage if frames > 1 else pydicom.uid.UltrasoundImageStorage
    ids = {"PatientID": "p", "StudyInstanceUID": "1.2", "SeriesInstanceUID": "1.2.3", "SOPInstanceUID": uid}
    pixels = [speckle(*shape, seed) for seed in range(frames)]
    write_dicom(path, pixels, SOPClassUID=kind, **dict.fromkeys(empty, ""), **ids, **elements)
    return path


def write_seg(path, image, labels, names=("placenta",), kind="BINARY", **options):
    """`labels` is (frames, height, width), and numbers the `names` from 1."""
    tissue = Code("85756007", "SCT", "Tissue")
    highdicom.seg.Segmentation(
        [pydicom.dcmread(image)],
        np.array(labels, np.uint8),
        kind,
        [
            highdicom.seg.SegmentDescription(number, name, tissue, tissue, "MANUAL")
            for number, name in enumerate(names, 1)
        ],
        "1.2.5",
        1,
        "1.2.5.1",
        1,
        *("maker", "model", "1", "1"),
        **options,
    ).save_as(path)
    return path
