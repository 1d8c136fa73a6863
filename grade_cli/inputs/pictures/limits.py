"""The largest images that are read. Each is checked against the header, before memory is set aside."""

from grade_cli.errors import RowError

MAX_PIXELS = 64_000_000  # in one frame: scanners export 2 million, phone cameras 50
MAX_FRAMES = 20_000  # ten minutes at 30 frames a second
MAX_ASPECT = 4.0  # a pixel's longer side over its shorter
MAX_ENCODED_BYTES = 512 << 20  # of a picture file that is held whole to be decoded
MAX_ELEMENT_BYTES = 16 << 20  # of one DICOM header element that is needed; a palette has 128 KiB
MAX_DEFLATED_HEADER_BYTES = 64 << 20
MAX_INFLATED_BYTES = 2 << 30  # deflated frames can only be reached by inflating all that precede them
MAX_OUTLINE_BYTES = 64 << 20  # of a COCO or ImageJ file, or a LabelMe file, which may embed its picture
MAX_LABEL_MAP_BYTES = 1 << 30  # of a NIfTI, NRRD or DICOM SEG, unpacked; a clip's has a slice for each frame
MAX_NRRD_HEADER_BYTES = 1 << 20


def check_pixels(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise too_many_pixels(f"{width} x {height} pixels")


def too_many_pixels(claimed: str) -> RowError:
    return RowError(
        f"the image claims {claimed}, past the limit of {MAX_PIXELS:,} pixels; "
        "export it at the scanner's own size"
    )


def is_aspect(ratio: float) -> bool:
    return 1 / MAX_ASPECT <= ratio <= MAX_ASPECT


def check_frames(frames: int) -> None:
    if frames > MAX_FRAMES:
        raise RowError(
            f"the clip claims more than the limit of {MAX_FRAMES:,} frames; export a still or a shorter clip"
        )


def check_bytes(size: int, limit: int, what: str, remedy: str) -> None:
    if size > limit:
        raise RowError(f"{what} is past the limit of {limit >> 20:,} MiB; {remedy}")
