"""The same picture gives the same pixels in every DICOM form."""

import cv2
import jpeg_ls
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pydicom import dcmread, uid
from pydicom.encaps import encapsulate, get_frame
from pydicom.pixels import convert_color_space

from grade_cli.errors import RowError
from grade_cli.inputs.files import classify, read_header, read_scan
from tests.inputs.dicom_builder import (
    BY_GDCM,
    LOSSLESS,
    LOSSY,
    NATIVE,
    coloured,
    encoded,
    speckle,
    write_dicom,
)

GREY, RGB = speckle(), coloured()
COLOURS = ("Red", "Green", "Blue")


def each(syntaxes):
    return pytest.mark.parametrize("syntax", syntaxes, ids=lambda syntax: syntax.keyword)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "IM0001"


def widened(bits):
    return np.rint(GREY * (((1 << bits) - 1) / 255)).astype(np.uint16)


def largest_error(found, expected):
    return np.abs(found.astype(int) - expected).max()


@each(LOSSLESS)
@pytest.mark.parametrize(("used", "stated"), [(8, 8), (10, 10), (12, 12), (14, 14), (16, 16), (12, 16)])
@pytest.mark.parametrize("photometric", ["MONOCHROME1", "MONOCHROME2"])
def test_monochrome(path, syntax, used, stated, photometric):
    pixels = GREY if used == 8 else widened(used)
    if photometric == "MONOCHROME1":
        pixels = (1 << used) - 1 - pixels
    scan = read_scan(
        write_dicom(path, pixels, syntax, BitsStored=stated, PhotometricInterpretation=photometric)
    )
    assert_array_equal(scan.grey, GREY, strict=True)
    assert scan.colour is None
    assert scan.grey.flags.c_contiguous
    assert scan.grey.flags.writeable


@pytest.mark.parametrize(
    ("pixels", "elements"),
    [
        pytest.param(GREY.astype(np.uint16), {"BitsStored": 8}, id="8 in 16"),
        pytest.param(GREY.astype(np.uint16), {}, id="8 called 16"),
        pytest.param(widened(12) | 0x8000, {"BitsStored": 12}, id="overlay in a spare bit"),
        pytest.param(widened(12) << 4, {"BitsStored": 12, "HighBit": 15}, id="bits at the top"),
        pytest.param(widened(12).astype(np.int16) - 2048, {"BitsStored": 12}, id="signed 12"),
        pytest.param((widened(16) ^ 0x8000).view(np.int16), {}, id="signed 16"),
        pytest.param(widened(12).astype(np.int16), {}, id="signed and never negative"),
        pytest.param((GREY ^ 0x80).view(np.int8), {}, id="signed 8"),
        pytest.param(GREY.astype(np.uint32) * 0x01010101, {}, id="32 bits"),
        pytest.param(widened(12).astype(np.uint32), {}, id="12 called 32"),
        pytest.param(GREY, {"WindowCenter": 20, "WindowWidth": 10}, id="a viewer's window"),
        pytest.param(GREY, {"PixelData": GREY.tobytes() + bytes(128)}, id="padding"),
        pytest.param(GREY, {"NumberOfFrames": 0}, id="zero frames"),
    ],
)
def test_unusual_samples(path, pixels, elements):
    assert_array_equal(read_scan(write_dicom(path, pixels, **elements)).grey, GREY)


@pytest.mark.parametrize("divisor", [4, 20])
def test_a_dark_16_bit_picture_is_not_brightened(path, divisor):
    dark = GREY // divisor
    assert_array_equal(read_scan(write_dicom(path, dark.astype(np.uint16) * 257)).grey, dark)


@each(LOSSLESS)
@pytest.mark.parametrize("planar", [0, 1])
def test_rgb_equals_the_png(path, syntax, planar):
    path.write_bytes(encoded(RGB, "PNG"))
    png = read_scan(path)
    if planar and syntax in [*BY_GDCM, uid.RLELossless]:  # only the label changes, as in real files
        dataset = dcmread(write_dicom(path, RGB, syntax))
        dataset.PlanarConfiguration = 1
        dataset.save_as(path)
    else:
        write_dicom(path, RGB, syntax, PlanarConfiguration=planar)
    scan = read_scan(path)
    assert_array_equal(scan.colour, RGB)
    assert_array_equal(scan.grey, png.grey)


@each(NATIVE[:2])
@pytest.mark.parametrize("planar", [0, 1])
@pytest.mark.parametrize("rgb", [RGB, np.dstack([GREY, GREY // 2, GREY // 4])], ids=["flow", "tint"])
def test_a_wrong_planar_flag(path, syntax, planar, rgb):
    stored = rgb if planar else rgb.transpose(2, 0, 1)
    write_dicom(path, rgb, syntax, PlanarConfiguration=planar, PixelData=stored.tobytes())
    assert_array_equal(read_scan(path).colour, rgb)


@pytest.mark.parametrize("planar", [0, 1])
def test_a_right_planar_flag_stands_where_the_pixels_cannot_tell(path, planar):
    noise = np.random.default_rng(0).integers(256, size=RGB.shape, dtype=np.uint8)
    for rgb in (noise, np.full_like(RGB, (9, 0, 200))):
        assert_array_equal(read_scan(write_dicom(path, rgb, PlanarConfiguration=planar)).colour, rgb)


@each([*BY_GDCM, uid.JPEGLSLossless, uid.JPEG2000Lossless])
def test_width_and_height_swapped(path, syntax):
    write_dicom(path, GREY, syntax, streams=[stream_of(path, GREY.reshape(64, 48), syntax)])
    assert_array_equal(read_scan(path).grey, GREY)
    write_dicom(path, GREY.T, syntax, streams=[stream_of(path, GREY, syntax)])
    with pytest.raises(RowError, match="width of one is the height of the other"):
        read_scan(path)


@each(NATIVE[:2])
@pytest.mark.parametrize("content", [b"", b"ABCDEFGH"])
@pytest.mark.parametrize("before", [b"\x10\x00\x10\x00", b"\x28\x00\x10\x00", b"\xe0\x7f\x10\x00"])
def test_a_stray_item_tag(path, syntax, content, before):
    stray = b"\xfe\xff\x00\xe0" + len(content).to_bytes(4, "little") + content
    sound = write_dicom(path, GREY, syntax, PatientID="7").read_bytes()
    path.write_bytes(sound.replace(before, stray + before, 1))
    assert_array_equal(read_scan(path).grey, GREY)
    assert (classify(path), read_header(path).patient) == ("image", "7")


@each([*NATIVE, uid.RLELossless, uid.JPEGLSLossless, uid.JPEG2000Lossless])
def test_rgb_of_16_bits(path, syntax):
    deep = RGB.astype(np.uint16) * 257
    streams = None
    if syntax == uid.JPEG2000Lossless:
        lossless = [cv2.IMWRITE_JPEG2000_COMPRESSION_X1000, 1000]
        streams = [cv2.imencode(".jp2", deep[..., ::-1], lossless)[1].tobytes()]
    write_dicom(path, deep, syntax, streams=streams)
    assert_array_equal(read_scan(path).colour, RGB)


def test_jpeg_ls_stored_plane_by_plane(path):
    stream = jpeg_ls.encode_array(np.ascontiguousarray(RGB.transpose(2, 0, 1)), interleave_mode=0)
    assert_array_equal(
        read_scan(write_dicom(path, RGB, uid.JPEGLSLossless, streams=[bytes(stream)])).colour, RGB
    )


@each(LOSSLESS)
def test_ybr_full(path, syntax):
    ybr = convert_color_space(RGB, "RGB", "YBR_FULL")
    scan = read_scan(write_dicom(path, ybr, syntax, PhotometricInterpretation="YBR_FULL"))
    assert largest_error(scan.colour, RGB) <= 1
    assert_array_equal(scan.grey[:16], GREY[:16])


@pytest.mark.parametrize("photometric", ["RGB", "YBR_FULL", "YBR_FULL_422"])
def test_grey_held_as_colour_has_no_colour(path, photometric):
    chroma = GREY if photometric == "RGB" else np.full_like(GREY, 128)
    scan = read_scan(
        write_dicom(path, np.dstack([GREY, chroma, chroma]), PhotometricInterpretation=photometric)
    )
    assert_array_equal(scan.grey, GREY)
    assert scan.colour is None


@each(NATIVE)
@pytest.mark.parametrize("photometric", ["YBR_FULL_422", "YBR_PARTIAL_422"])
def test_subsampled_ybr(path, syntax, photometric):
    ybr = convert_color_space(RGB, "RGB", "YBR_FULL")
    if "PARTIAL" in photometric:
        ybr = np.rint((ybr - (0, 128, 128)) * (219, 224, 224) / 255 + (16, 128, 128)).astype(np.uint8)
    packed = np.dstack([ybr[:, ::2, 0], ybr[:, 1::2, 0], ybr[:, ::2, 1:]])
    write_dicom(path, ybr, syntax, PhotometricInterpretation=photometric, PixelData=packed.tobytes())
    assert largest_error(read_scan(path).colour, RGB) <= 2


@pytest.mark.parametrize("photometric", ["YBR_RCT", "YBR_FULL", "RGB"])
def test_jpeg_2000_with_its_own_colour_transform(path, photometric):
    streams = [encoded(RGB, "JPEG2000", mct=1)]  # in a JP2 box, as some writers leave it
    write_dicom(path, RGB, uid.JPEG2000Lossless, streams=streams, PhotometricInterpretation=photometric)
    assert_array_equal(read_scan(path).colour, RGB)


def stream_of(path, pixels, syntax):
    return get_frame(dcmread(write_dicom(path, pixels, syntax)).PixelData, 0)


@each([*BY_GDCM, uid.JPEGLSLossless])
@pytest.mark.parametrize("photometric", ["RGB", "YBR_FULL", "YBR_FULL_422"])
def test_lossless_jpeg_with_a_stray_jfif_marker(path, syntax, photometric):
    stream = stream_of(
        path, RGB if photometric == "RGB" else convert_color_space(RGB, "RGB", "YBR_FULL"), syntax
    )
    stream = encoded(RGB, "JPEG")[:20] + stream[2 : stream.rindex(b"\xff\xd9") if syntax in BY_GDCM else None]
    write_dicom(path, RGB, syntax, streams=[stream], PhotometricInterpretation=photometric)
    assert largest_error(read_scan(path).colour, RGB) <= (photometric != "RGB")


@each([*BY_GDCM, uid.JPEGLSLossless, uid.JPEG2000Lossless])
def test_a_colour_stream_declared_as_grey_is_refused(path, syntax):
    with pytest.raises(RowError, match="differ in size"):
        read_scan(write_dicom(path, GREY, syntax, streams=[stream_of(path, RGB, syntax)]))


@each(LOSSY)
def test_lossy(path, syntax):
    assert largest_error(read_scan(write_dicom(path, GREY, syntax)).grey, GREY) <= 4
    assert largest_error(read_scan(write_dicom(path, RGB, syntax)).colour, RGB) <= 8


def without_first_marker(stream):
    return stream[:2] + stream[4 + int.from_bytes(stream[4:6]) :]


@pytest.mark.parametrize("photometric", ["YBR_FULL_422", "YBR_FULL", "RGB"])
@pytest.mark.parametrize("edit", [bytes, without_first_marker, lambda stream: stream[:-2]])
def test_baseline_jpeg_equals_the_jpeg_file(path, photometric, edit):
    stream = encoded(RGB, "JPEG", subsampling="4:2:2")
    path.write_bytes(stream)
    expected = read_scan(path).colour
    write_dicom(
        path, RGB, uid.JPEGBaseline8Bit, streams=[edit(stream)], PhotometricInterpretation=photometric
    )
    assert_array_equal(read_scan(path).colour, expected)


def test_baseline_jpeg_in_rgb_that_only_the_header_tells(path):
    stream = without_first_marker(encoded(RGB, "JPEG", quality=98, keep_rgb=True))
    stream = stream.replace(b"R\x11\x00G\x11\x00B", b"\x01\x11\x00\x02\x11\x00\x03")
    stream = stream.replace(b"R\x00G\x00B", b"\x01\x00\x02\x00\x03")
    scan = read_scan(write_dicom(path, RGB, uid.JPEGBaseline8Bit, streams=[stream]))
    assert largest_error(scan.colour, RGB) <= 4


def test_a_frame_in_several_fragments(path):
    frames = [GREY, ~GREY]
    data = encapsulate([encoded(frame, "JPEG", quality=98) for frame in frames], 3, has_bot=False)
    write_dicom(path, frames, uid.JPEGBaseline8Bit, PixelData=data)
    assert largest_error(read_scan(path, 2).grey, ~GREY) <= 4


def palette_elements(tables, descriptor, prefix=""):
    elements = {"PhotometricInterpretation": "PALETTE COLOR"}
    for colour, table in zip(COLOURS, tables, strict=True):
        elements[f"{colour}PaletteColorLookupTableDescriptor"] = descriptor
        elements[f"{prefix}{colour}PaletteColorLookupTableData"] = table
    return elements


@pytest.mark.parametrize(
    ("syntax", "bits", "factor"),
    [(syntax, 16, 257) for syntax in LOSSLESS]
    + [(syntax, *depth) for syntax in NATIVE for depth in [(16, 256), (16, 1), (8, 1), (8, None)]],
)
def test_palette(path, syntax, bits, factor):
    colours, indices = np.unique(RGB.reshape(-1, 3), axis=0, return_inverse=True)
    palette = np.zeros((256, 3), np.uint8)
    palette[: len(colours)] = colours
    tables = [
        table.copy().view("<u2") if factor is None else table * np.uint16(factor) for table in palette.T
    ]
    word = ">u2" if syntax == uid.ExplicitVRBigEndian else "<u2"
    elements = palette_elements([table.astype(word).tobytes() for table in tables], [256, 0, bits])
    write_dicom(path, indices.reshape(GREY.shape).astype(np.uint8), syntax, **elements)
    assert_array_equal(read_scan(path).colour, RGB)


def test_values_outside_a_palette_take_its_ends(path):
    table = (np.arange(50, 150, dtype="<u2") * 257).tobytes()
    scan = read_scan(write_dicom(path, GREY, **palette_elements([table] * 3, [100, 50, 16])))
    assert_array_equal(scan.grey, GREY.clip(50, 149))
    assert scan.colour is None


@each(NATIVE)
def test_segmented_palette(path, syntax):
    discrete, linear, copy_first_two = [0, 1, 0], [1, 255, 0xFFFF], [2, 2, 0, 0]
    word = ">u2" if syntax == uid.ExplicitVRBigEndian else "<u2"
    table = np.array(discrete + linear + copy_first_two, word).tobytes()
    indices = GREY.astype(np.uint16)
    indices[::2] += 256
    write_dicom(path, indices, syntax, **palette_elements([table] * 3, [512, 0, 16], "Segmented"))
    assert_array_equal(read_scan(path).grey, GREY)


@each(NATIVE[:3])
@pytest.mark.parametrize("dropped", ["preamble", "preamble and prefix", "file meta"])
def test_without_a_preamble(path, syntax, dropped):
    content = write_dicom(path, GREY, syntax).read_bytes()
    meta_end = 144 + int.from_bytes(content[140:144], "little")
    path.write_bytes(content[{"preamble": 128, "preamble and prefix": 132, "file meta": meta_end}[dropped] :])
    assert_array_equal(read_scan(path).grey, GREY)


def test_a_preamble_that_is_a_tiff_header(path):
    path.write_bytes(b"II*\0" + write_dicom(path, GREY).read_bytes()[4:])
    assert_array_equal(read_scan(path).grey, GREY)


def test_a_malformed_element_that_is_not_needed(path):
    content = write_dicom(path, GREY, StationName="ABCDEF").read_bytes()
    path.write_bytes(content.replace(b"SH\x06\x00ABCDEF", b"FD\x06\x00ABCDEF"))
    assert_array_equal(read_scan(path).grey, GREY)


@pytest.mark.parametrize("modality", ["OT", "SC", "", None])
def test_secondary_captures(path, modality):
    write_dicom(path, GREY, Modality=modality, SOPClassUID=uid.SecondaryCaptureImageStorage)
    assert_array_equal(read_scan(path).grey, GREY)


def test_other_modalities_are_read_only_on_request(path):
    write_dicom(path, GREY, Modality="OPT")
    with pytest.raises(RowError, match=r"OPT images .* modality US"):
        read_scan(path)
    assert_array_equal(read_scan(path, modalities=("OPT",)).grey, GREY)


@pytest.mark.parametrize(
    ("syntax", "elements", "message"),
    [
        (uid.MPEG4HP41, {}, "not an MP4, AVI or MPEG stream"),
        (uid.HTJ2K, {}, "High-Throughput JPEG 2000"),
        (NATIVE[0], {"Rows": 60000, "Columns": 60000}, "limit of 64,000,000 pixels"),
        (NATIVE[0], {"NumberOfFrames": 2_000_000_000}, "limit of 20,000 frames"),
        (NATIVE[0], {"NumberOfFrames": 2}, "cut short"),
        (NATIVE[0], {"PixelData": bytes(3 * GREY.size)}, "more pixels than its header"),
        (NATIVE[0], {"PixelData": RGB.tobytes()}, "more pixels than its header"),
        (NATIVE[0], {"PixelData": widened(12).tobytes()}, "more pixels than its header"),
        (NATIVE[0], {"PixelData": speckle(48, 128).tobytes()}, "more pixels than its header"),
        (NATIVE[0], {"PixelData": None}, "no pixels"),
        (NATIVE[0], {"PixelData": None, "FloatPixelData": bytes(4 * GREY.size)}, "floating-point"),
        (NATIVE[0], {"BitsAllocated": 64}, "64 bits"),
        (NATIVE[0], {"PhotometricInterpretation": "CMYK"}, "monochrome, palette, RGB or YBR"),
        (NATIVE[0], {"PhotometricInterpretation": "PALETTE COLOR"}, "palette is missing"),
        (NATIVE[3], {"Rows": 4000, "Columns": 4000, "NumberOfFrames": 500}, "limit of 2,048 MiB"),
        *((syntax, {"Rows": 16}, "differ in size") for syntax in LOSSY),
    ],
)
def test_refusals(path, syntax, elements, message):
    with pytest.raises(RowError, match=message):
        read_scan(write_dicom(path, GREY, syntax, **elements))


@each([syntax for syntax in LOSSLESS + LOSSY if syntax not in NATIVE])
def test_half_a_stream_in_a_whole_file_is_refused(path, syntax, capfd):
    stream = stream_of(path, GREY, syntax)
    write_dicom(path, GREY, syntax, streams=[stream[: len(stream) * 2 // 3] + b"\xff\xd9"])
    with pytest.raises(RowError, match="damaged"):
        read_scan(path)
    assert capfd.readouterr() == ("", "")
