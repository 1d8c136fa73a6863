import gzip
import json
import subprocess
import sys
import tracemalloc
import zipfile
from pathlib import Path

import nibabel
import nrrd
import numpy as np
import pydicom
import pytest
import SimpleITK
from numpy.testing import assert_array_equal
from PIL import Image
from roifile import ROI_OPTIONS, ROI_TYPE, ImagejRoi, roiwrite

from grade_cli.errors import RowError
from grade_cli.inputs.mask_files import outline_digest, read_mask, read_outline
from grade_cli.inputs.outlines.target import Target
from grade_cli.inputs.pictures import limits
from tests.inputs.dicom_builder import speckle
from tests.inputs.outline_builder import (
    BOX,
    FLAG,
    ITK_AFFINE,
    box,
    flag,
    packed_runs,
    plain_runs,
    polygon,
    voxels,
    write_coco,
    write_nifti,
    write_nrrd,
    write_seg,
    write_source,
)

SHAPE, SQUARE = (48, 64), (48, 48)
NOTHING = np.zeros(SHAPE, bool)
LABELS = flag() + 2 * box()
SAGITTAL = {"ImageOrientationPatient": [0, 1, 0, 0, 0, -1], "ImagePositionPatient": [5, 6, 7]}
both_shapes = pytest.mark.parametrize("shape", [SHAPE, SQUARE])


@pytest.fixture(autouse=True)
def _in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(path, label="", image=None, frame=1, frames=1, stated=True):
    return read_outline(Path(path), Target(SHAPE, image and Path(image), frame, frames, stated), label)


def refused(message):
    return pytest.raises(RowError, match=message)


def roi(corners, name="0010-0020", **options):
    return ImagejRoi.frompoints(corners, name=name, **options)


@both_shapes
@pytest.mark.parametrize("name", ["m.nii", "m.nii.gz", "m.nrrd"])
@pytest.mark.parametrize("image", ["a.png", "plain.dcm", "sagittal.dcm"])
def test_what_itk_saves_on_the_images_grid(image, name, shape):
    Image.fromarray(speckle(*shape)).save("a.png")
    write_source(Path("plain.dcm"), shape)
    write_source(Path("sagittal.dcm"), shape, **SAGITTAL)
    opened = SimpleITK.ReadImage(image)
    drawn = SimpleITK.GetImageFromArray(flag(shape).astype(np.uint16).reshape(opened.GetSize()[::-1]))
    drawn.CopyInformation(opened)
    SimpleITK.WriteImage(drawn, name, True)
    assert_array_equal(read_mask(name, shape, image=image), flag(shape))


@both_shapes
@pytest.mark.parametrize("name", ["m.nii.gz", "m.nrrd"])
@pytest.mark.parametrize("orientation", ["RAS", "LAS", "RPI", "PLS", "ARI", "SLA"])
def test_a_reoriented_volume_is_turned_back(orientation, name, shape):
    drawn = SimpleITK.GetImageFromArray(voxels(flag(shape), box(shape), box(shape)).T)
    drawn.SetSpacing((0.3, 0.4, 1))
    SimpleITK.WriteImage(SimpleITK.DICOMOrient(drawn, orientation), name)
    assert_array_equal(read_mask(name, shape, frame=1), flag(shape))
    assert_array_equal(read_mask(name, shape, frame=3), box(shape))


@both_shapes
def test_an_nrrd_in_ras_coordinates(shape):
    write_nrrd("m.nrrd", voxels(flag(shape)), space="RAS", space__directions=ITK_AFFINE[:3, :3])
    assert_array_equal(read_mask("m.nrrd", shape), flag(shape))


@pytest.mark.parametrize("affine", [np.eye(4), None])
def test_without_an_orientation_only_what_cannot_be_transposed_is_read(affine):
    assert_array_equal(read(write_nifti("m.nii", voxels(flag()), affine)), flag())
    with refused("width and height are swapped"):
        read(write_nifti("m.nii", voxels(flag().T), affine))
    with refused("records no orientation"):
        read_mask(write_nifti("m.nii", voxels(flag(SQUARE)), affine), SQUARE)


def test_a_bare_nrrd():
    nrrd.write("m.nrrd", flag().T.astype(np.int16), {"encoding": "bzip2"})
    assert_array_equal(read("m.nrrd"), flag())
    nrrd.write("m.nrrd", flag(SQUARE).astype(np.uint8))
    with refused("records no orientation"):
        read_mask("m.nrrd", SQUARE)


@pytest.mark.parametrize(
    "affine", [np.diag([-1.0, 1, 1, 1]), [[-0.8, 0.6, 0, 0], [-0.6, -0.8, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]]
)
def test_axes_that_do_not_cover_the_image_are_refused(affine):
    with refused("turned or mirrored"):
        read(write_nifti("m.nii", voxels(flag()), np.array(affine)))


def test_a_picture_that_is_stored_turned_is_refused():
    exif = Image.Exif()
    exif[0x0112] = 3
    Image.fromarray(speckle()).save("a.jpg", exif=exif)
    roiwrite("m.roi", roi(FLAG))
    for name in (write_nifti("m.nii", voxels(flag())), "m.roi"):
        with refused("which way up"):
            read(name, image="a.jpg")


def test_other_forms_of_nifti():
    assert_array_equal(read(write_nifti("m.nii", voxels(flag()), version=nibabel.Nifti2Image)), flag())
    assert_array_equal(read(write_nifti("m.nii", voxels(flag()).astype(np.float32))), flag())
    in_time = voxels(box(), flag())[:, :, None]
    assert_array_equal(read(write_nifti("m.nii", in_time), frame=2, frames=2), flag())


@pytest.mark.parametrize(("write", "name"), [(write_nifti, "m.nii.gz"), (write_nrrd, "m.nrrd")])
def test_labels_are_chosen_by_value(write, name):
    write(name, voxels(LABELS))
    assert_array_equal(read(name, "2.0"), box())
    with refused("several labels.*has 1, 2"):
        read(name)
    with refused("label '3'.*has 1, 2"):
        read(name, "3")
    with refused("several labels"):  # though this frame has only one
        read(write(name, voxels(flag(), 2 * box())), frame=2, frames=2)
    for data, message in (
        (voxels(flag()) * 0.7, "probabilities"),
        (voxels(NOTHING), "placenta=no"),
        (voxels(~flag()), "no region on an empty background"),
        (voxels(flag()[:40]), "64 x 40 pixels"),
        (voxels(flag(), flag()), "2 slices and the image has 1"),
    ):
        with refused(message):
            read(write(name, data))


def test_slicers_segments_are_chosen_by_name_or_value():
    write_nrrd("m.seg.nrrd", voxels(LABELS), [("Fetus", 1, 0), ("Placenta", 2, 0)])
    assert_array_equal(read("m.seg.nrrd"), box())
    assert_array_equal(read("m.seg.nrrd", "fetus"), flag())
    assert_array_equal(read("m.seg.nrrd", "1"), flag())
    Path("m.seg.nrrd").write_bytes(Path("m.seg.nrrd").read_bytes().replace(b"Placenta", "胎盘".encode()))
    assert_array_equal(read("m.seg.nrrd", "胎盘"), box())
    with refused("has 1 'Fetus', 2 '胎盘'"):
        read("m.seg.nrrd")


@pytest.mark.parametrize("segments", [[("a", 1, 0), ("b", 1, 1)], [("a",), ("b",)]])
def test_overlapping_segments_lie_in_layers(segments):
    write_nrrd("m.seg.nrrd", np.array([voxels(flag() | box()), voxels(flag())]), segments)
    assert_array_equal(read("m.seg.nrrd", "b"), flag())
    with refused("several segments have the number 1"):
        read("m.seg.nrrd", "1")


@pytest.mark.parametrize("extent", ["0;63;0;47;0;2;", "0;99;0;47;0;2;", None])
def test_a_cropped_segmentation_goes_back_in_its_place(extent):
    geometry = f"Reference image geometry|-0.5;0;0;0;0;-0.5;0;0;0;0;1;0;0;0;0;1;{extent}|Its description.&"
    write_nrrd(
        "m.seg.nrrd",
        voxels(flag()[2:25, 4:30]),
        [("Segment_1", 1, 0)],
        space__directions=np.diag([0.5, 0.5, 1]),
        space__origin=[2, 1, 1],
        Segmentation_ConversionParameters=f"Smoothing factor|0.5|.&{geometry if extent else ''}",
        Segmentation_ReferenceImageExtentOffset="4 2 1",
    )
    if "99" in geometry:
        with refused("100 x 48 pixels"):
            read("m.seg.nrrd", frame=2, frames=3)
    else:
        assert_array_equal(read("m.seg.nrrd", frame=2, frames=3), flag())
        with refused("frame 1 has no outline"):
            read("m.seg.nrrd", frames=3)


@pytest.mark.parametrize("field", ["data file: ", "datafile: ", "data file:="])
def test_a_detached_header_opens_nothing(field, tmp_path):
    Path("m.raw").write_bytes(flag().tobytes())
    header = f"NRRD0004\ntype: uchar\ndimension: 2\nsizes: 64 48\nencoding: raw\n{field}{tmp_path}/m.raw\n"
    Path("m.nhdr").write_text(header)
    with refused("in another file"):
        read("m.nhdr")


def test_sizes_are_checked_before_memory_is_taken(monkeypatch):
    zeros = gzip.compress(bytes(30 << 20), 1)
    start = b"NRRD0004\ntype: uchar\ndimension: 3\nencoding: gzip\nsizes: "
    Path("outgrown.nrrd").write_bytes(start + b"64 48 1\n\n" + zeros)
    Path("deep.nrrd").write_bytes(start + b"64 48 9999999\n\n" + zeros)
    header = nibabel.Nifti1Header()
    header.set_data_shape((30000, 30000, 9))
    Path("wide.nii").write_bytes(header.binaryblock + bytes(4))
    with zipfile.ZipFile("RoiSet.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.roi", bytes(2 << 20))
    monkeypatch.setattr(limits, "MAX_OUTLINE_BYTES", 1 << 20)
    tracemalloc.start()
    for name in ("outgrown.nrrd", "deep.nrrd", "wide.nii", "RoiSet.zip"):
        with refused("damaged" if name == "outgrown.nrrd" else "past the limit"):
            read(name)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 15 << 20


def write_clips_outline(kind):
    """Frames 2 and 3 of four are outlined."""
    frames = [NOTHING, flag(), box(), NOTHING]
    write_source(Path("clip.dcm"), frames=4)
    if kind == "zip":
        roiwrite("m.zip", [roi(FLAG, position=1), roi(BOX, "0003-0035-0038")])
    elif kind == "json":
        drawn = [[], [polygon(FLAG)], [polygon(BOX)], []]
        write_coco(Path("m.json"), {f"frame_{at:06}.PNG": each for at, each in enumerate(drawn)})
    elif kind == "dcm":
        # highdicom writes one frame only for such an image, so its two segments are moved to two frames.
        seg = pydicom.dcmread(
            write_seg("m.dcm", write_source(Path("still.dcm")), [LABELS], ("placenta", "x"))
        )
        for frame, groups in enumerate(seg.PerFrameFunctionalGroupsSequence, 2):
            groups.SegmentIdentificationSequence[0].ReferencedSegmentNumber = 1
            groups.DerivationImageSequence[0].SourceImageSequence[0].ReferencedFrameNumber = frame
        seg.save_as("m.dcm")
    else:
        (write_nrrd if kind == "nrrd" else write_nifti)(f"m.{kind}", voxels(*frames))
    return Path(f"m.{kind}")


every_kind = pytest.mark.parametrize("kind", ["nii", "nii.gz", "nrrd", "zip", "json", "dcm"])


@every_kind
def test_a_clips_outline_lands_on_the_frame_that_was_read(kind):
    path = write_clips_outline(kind)
    assert_array_equal(read(path, image="clip.dcm", frame=2, frames=4, stated=False), flag())
    assert_array_equal(read_mask(path, SHAPE, frame=3), box())
    with refused(r"frame 4 has no outline.*`frame` column \(2, 3\)"):
        read(path, image="clip.dcm", frame=4, frames=4, stated=False)
    with refused("it outlines a clip"):
        read_mask(path, SHAPE)


@every_kind
def test_a_file_that_is_cut_short_is_refused(kind, capfd):
    path = write_clips_outline(kind)
    whole = path.read_bytes()
    for length in (5, len(whole) // 3, len(whole) * 2 // 3):
        path.write_bytes(whole[:length])
        with refused(f"^mask m.{kind}: .*; "):
            read(path, image="clip.dcm", frame=3, frames=4)
    assert capfd.readouterr() == ("", "")


def test_an_outline_of_one_unnamed_frame_needs_the_frame_column():
    roiwrite("m.roi", roi(FLAG))
    write_coco(Path("m.json"), {"clip.png": [polygon(FLAG)]})
    write_source(Path("clip.dcm"), frames=4)
    for name in ("m.roi", "m.json", write_nifti("m.nii", voxels(flag()))):
        assert_array_equal(read(name, image="clip.dcm", frame=2, frames=4), flag())
        with refused("on which frame"):
            read(name, image="clip.dcm", frame=2, frames=4, stated=False)


@both_shapes
def test_imagej_selections(shape):
    def read_roi(selection):
        Path("m.roi").write_bytes(selection.tobytes())
        return read_mask("m.roi", shape)

    bounds = {"left": 32, "top": 30, "right": 44, "bottom": 40}
    assert_array_equal(read_roi(roi(FLAG)), flag(shape))
    assert_array_equal(read_roi(roi(np.array(FLAG) + 0.2, position=6)), flag(shape))
    assert_array_equal(read_roi(ImagejRoi(roitype=ROI_TYPE.RECT, **bounds)), box(shape))
    oval = read_roi(ImagejRoi(roitype=ROI_TYPE.OVAL, **bounds))
    assert oval.sum() == oval[box(shape)].sum() == pytest.approx(np.pi * 6 * 5, rel=0.05)
    smooth = roi(BOX)
    smooth.options |= ROI_OPTIONS.SPLINE_FIT
    assert read_roi(smooth).sum() > 1.3 * box().sum()
    frame = [[0, 0], [46, 0], [46, 46], [0, 46]]
    path = [n for ring in (frame, BOX) for n in (*np.c_[[0, 1, 1, 1], ring].ravel(), 4)]
    holed = ImagejRoi(roitype=ROI_TYPE.RECT, shape_roi_size=len(path), multi_coordinates=np.float32(path))
    assert_array_equal(read_roi(holed)[:46, :46], ~box(shape)[:46, :46])
    with refused("encloses an area"):
        read_roi(ImagejRoi(roitype=ROI_TYPE.LINE, x2=9, y2=9))
    with refused("outside the image"):
        read_roi(roi(np.array(FLAG) + 500))


def test_a_roi_set_is_chosen_from_by_name():
    roiwrite("named.zip", [roi(FLAG, "Placenta"), roi(BOX, "Placenta-1"), roi([[0, 0], [9, 0], [0, 9]], "x")])
    assert_array_equal(read("named.zip"), flag() | box())
    roiwrite("unnamed.zip", [roi(FLAG), roi(BOX, "0035-0038")])
    assert_array_equal(read("unnamed.zip", "0035-0038"), box())
    with refused("several labels"):
        read("unnamed.zip")
    roiwrite("stack.zip", [roi(FLAG, "a", position=0), roi(BOX, "b", position=1)])
    with refused("more slices than the image"):
        read("stack.zip")


@pytest.mark.parametrize("shape", [(47, 61), SQUARE])
@pytest.mark.parametrize("kind", ["BINARY", "FRACTIONAL", "LABELMAP"])
def test_a_segs_segments_are_chosen_by_name_or_number(kind, shape):
    image = write_source(Path("a.dcm"), shape)
    write_seg("m.dcm", image, [box(shape) + 2 * flag(shape)], ("fetus", "Placenta"), kind)
    assert_array_equal(read_mask("m.dcm", shape, image=image), flag(shape))
    assert_array_equal(read_mask("m.dcm", shape, "1"), box(shape))
    with refused("has 1 'fetus', 2 'Placenta'"):
        read_mask("m.dcm", shape, "cord")


def test_a_seg_must_belong_to_the_image(monkeypatch):
    write_seg("m.dcm", write_source(Path("a.dcm")), [flag()])
    Image.fromarray(speckle()).save("a.png")
    for other in (write_source(Path("b.dcm"), uid="1.2.3.5"), "a.png"):
        with refused("another image"):
            read("m.dcm", image=other)
    with refused("not a segmentation"):
        read("a.dcm")
    seg = pydicom.dcmread("m.dcm")
    seg.file_meta.TransferSyntaxUID = pydicom.uid.DeflatedExplicitVRLittleEndian
    seg.save_as("deflated.dcm")
    assert_array_equal(read("deflated.dcm", image="a.dcm"), flag())
    derivation = seg.PerFrameFunctionalGroupsSequence[0].DerivationImageSequence[0]
    derivation.SourceImageSequence[0].SpatialLocationsPreserved = "REORIENTED_ONLY"
    seg.save_as("turned.dcm")
    with refused("turned or resampled"):
        read("turned.dcm", image="a.dcm")
    monkeypatch.setattr(limits, "MAX_LABEL_MAP_BYTES", Path("deflated.dcm").stat().st_size)
    for name in ("m.dcm", "deflated.dcm"):
        with refused("past the limit"):
            read(name, image="a.dcm")


@both_shapes
def test_coco_polygons_runs_and_boxes(shape):
    bare_box = {"category_id": 1, "segmentation": [], "bbox": [32, 30, 12, 10]}
    drawn = {
        "polygon.png": [polygon(FLAG), bare_box],
        "plain.png": [plain_runs(flag(shape))],
        "packed.png": [packed_runs(flag(shape))],
    }
    path = write_coco(Path("m.json"), drawn | {"box.png": [bare_box]}, shape=shape)
    for name in drawn:
        assert_array_equal(read_mask(path, shape, image=name), flag(shape))
    assert_array_equal(read_mask(path, shape, image="box.png"), box(shape))
    with refused("covers several images"):
        read_mask(path, shape)


@pytest.mark.parametrize(
    ("listed", "image"),
    [
        ("a.png", "north/A.dcm"),
        ("1.2.840.7.png", "1.2.840.7"),
        ("a.dcm.png", "a.dcm"),
        ("images\\1/90fbb0c7-scan_1.jpg", "scan (1).jpg"),
        ("/data/local-files/?d=north/a%20b.png", "north/a b.png"),
        ("20240101-a.png", "20240101-a.png"),
    ],
)
def test_coco_names_as_the_programs_write_them(listed, image):
    path = write_coco(Path("m.json"), {listed: [polygon(FLAG)], "other.png": [polygon(BOX)]})
    assert_array_equal(read(path, image=image), flag())


def test_coco_never_gives_another_images_outline():
    twice = {"0a0a0a0a-b.png": [polygon(FLAG)], "1b1b1b1b-b.png": [polygon(BOX)]}
    path = write_coco(Path("m.json"), {"p1/IM1.png": [polygon(FLAG)], "p2/IM1.png": [polygon(BOX)]} | twice)
    assert_array_equal(read(path, image="in/p2/IM1"), box())
    assert outline_digest(path, Path("p1/IM1")) != outline_digest(path, Path("p2/IM1"))
    for image, message in (("in/p3/IM1", "no image of this name"), ("b.png", "2 images of this name")):
        with refused(message):
            read(path, image=image)


def test_coco_categories():
    drawn = {"a.png": [polygon(BOX), polygon(FLAG, 2)], "fetus.png": [polygon(BOX)], "none.png": []}
    path = write_coco(Path("m.json"), drawn, ("Fetus", "Placenta"))
    assert_array_equal(read(path, image="a.png"), flag())
    assert_array_equal(read(path, "1", "a.png"), box())
    for image in ("fetus.png", "none.png"):
        with refused("none is in view, set placenta=no"):
            read(path, image=image)
    with refused("has 1 'Fetus', 2 'Plazenta'"):
        read(write_coco(path, drawn, ("Fetus", "Plazenta", "unused")), image="a.png")


@pytest.mark.parametrize(
    ("outline", "message"),
    [
        ({"size": SHAPE, "counts": [5, 5]}, "do not add up"),
        ({"size": SHAPE, "counts": "55"}, "do not add up"),
        ({"size": SHAPE, "counts": "5oo"}, "do not add up"),
        ({"size": [99999, 99999], "counts": [5]}, "99999 x 99999"),
        ([[0, 0, 1e9, 0, 5, 5]], "impossible points"),
        ([[0, 0, 9, 9]], "impossible points"),
    ],
)
def test_unsound_coco_outlines(outline, message):
    with refused(message):
        read(write_coco(Path("m.json"), {"a.png": [{"category_id": 1, "segmentation": outline}]}))


def test_a_coco_file_is_parsed_once_until_it_changes(monkeypatch):
    parsed, loads = [], json.loads
    monkeypatch.setattr(json, "loads", lambda text: parsed.append(1) or loads(text))
    path = write_coco(Path("m.json").absolute(), {"a.png": [polygon(FLAG)], "b.png": [polygon(BOX)]})
    before = [outline_digest(path, Path(name)) for name in ("a.png", "b.png")]
    assert_array_equal(read(path, image="b.png"), box())
    assert len(parsed) == 1
    write_coco(path, {"a.png": [polygon(FLAG)], "b.png": [polygon(FLAG)]})
    assert_array_equal(read(path, image="b.png"), flag())
    assert outline_digest(path, Path("a.png")) == before[0]
    assert outline_digest(path, Path("b.png")) != before[1]


def test_no_formats_library_is_imported_until_it_is_needed():
    code = "import sys, grade_cli.inputs.mask_files, grade_cli.inputs.catalogue.update; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"nibabel", "nrrd", "roifile", "highdicom", "pycocotools"} & set(loaded)
