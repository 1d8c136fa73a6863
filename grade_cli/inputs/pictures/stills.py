"""PNG, JPEG, TIFF and BMP files. Pillow reads every header; OpenCV decodes PNG and JPEG."""

import io
import logging
from dataclasses import dataclass, replace
from itertools import count
from typing import BinaryIO

import cv2
import numpy as np
from PIL import ExifTags, Image

from grade_cli.errors import RowError
from grade_cli.inputs.pictures import limits
from grade_cli.inputs.pictures.cine import read_frame
from grade_cli.inputs.pictures.file_access import damaged, native_decoder
from grade_cli.inputs.pictures.jpeg import decode_jpeg
from grade_cli.inputs.pictures.pixels import Samples, float_scan, to_8_bits, to_16_bits, to_scan
from grade_cli.inputs.pictures.records import Scan

# Without a handler, what Pillow logs of a damaged TIFF would be printed.
logging.getLogger("PIL").addHandler(logging.NullHandler())

# For each EXIF orientation: whether to transpose, and then the step through rows and through columns.
_ORIENTATIONS = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}


@dataclass(frozen=True)
class Page:
    samples: Samples  # upright, 8 or 16 bits, as stored
    alpha: Samples | None  # 8 bits
    lossy: bool


def read_picture(file: BinaryIO, kind: str, frame: int | None, full_depth: bool) -> Scan:
    picture = PictureFile(file, kind)

    def decode(index: int) -> Scan:
        if full_depth and (floats := picture.floats(index)) is not None:
            return float_scan(floats)
        page = picture.decode(index)
        pixels = to_8_bits(page.samples)
        if page.alpha is not None and page.alpha.min() < 255:  # laid over black, which is no echo
            alpha = page.alpha if pixels.ndim == 2 else cv2.merge([page.alpha] * 3)
            return to_scan(cv2.multiply(pixels, alpha, scale=1 / 255))
        return replace(to_scan(pixels), full_depth=to_16_bits(page.samples) if full_depth else None)

    return read_frame(decode, len(picture.pages), frame)


class PictureFile:
    """An open picture file. Creating it reads the header, and decodes nothing."""

    def __init__(self, file: BinaryIO, kind: str) -> None:
        self._file, self._kind = file, kind
        try:
            self._image = Image.open(file, formats=[kind])
        except Image.DecompressionBombError:
            raise limits.too_many_pixels("a huge size") from None
        self.pages = self._tiff_pages() if kind == "TIFF" else [0]

    def decode(self, index: int) -> Page:
        image = self._image
        image.seek(self.pages[index])
        limits.check_pixels(*image.size)
        if self._kind == "JPEG":
            return Page(self._upright(decode_jpeg(self._bytes())), None, lossy=True)
        if self._kind == "PNG":
            samples, alpha = self._decode_png()
            return Page(self._upright(samples), None if alpha is None else self._upright(alpha), lossy=False)
        if _is_deep_colour_tiff(image):
            return Page(*self._decode_with_opencv(self.pages[index]), lossy=False)
        with native_decoder():
            image.load()  # which also turns a TIFF upright
        return Page(*_pillow_samples(image), lossy="jpeg" in str(image.info.get("compression")))

    def floats(self, index: int) -> Samples | None:
        """The page's samples as stored, if they are floating point."""
        self._image.seek(self.pages[index])
        if self._image.mode != "F":
            return None
        limits.check_pixels(*self._image.size)
        with native_decoder():
            return np.asarray(self._image)

    def palette_indices(self) -> Samples | None:
        """Each pixel's place in the palette, if the page that was last decoded has one."""
        if self._image.mode != "P":
            return None
        indices = np.asarray(self._image)
        return self._upright(indices) if self._kind == "PNG" else indices

    def _tiff_pages(self) -> list[int]:
        pages = []
        for page in count():
            try:
                self._image.seek(page)
            except EOFError:
                break
            limits.check_frames(page + 1)
            is_thumbnail = self._image.getexif().get(ExifTags.Base.NewSubfileType, 0) & 1
            if not is_thumbnail:
                pages.append(page)
        return pages or [0]

    def _bytes(self) -> bytes:
        size = self._file.seek(0, io.SEEK_END)
        limits.check_bytes(size, limits.MAX_ENCODED_BYTES, "the file", "export it at the scanner's own size")
        self._file.seek(0)
        return self._file.read()

    def _decode_png(self) -> tuple[Samples, Samples | None]:
        image = self._image
        if "transparency" in image.info and image.mode != "RGB":  # OpenCV ignores a transparent grey
            return _pillow_samples(image)
        return self._decode_with_opencv(0)

    def _decode_with_opencv(self, page: int) -> tuple[Samples, Samples | None]:
        encoded = np.frombuffer(self._bytes(), np.uint8)
        with native_decoder():
            decoded, pages = cv2.imdecodemulti(encoded, cv2.IMREAD_UNCHANGED, range=(page, page + 1))
        if not decoded:
            raise damaged()
        stored: Samples = pages[0]
        if stored.ndim == 2:
            return stored, None
        alpha: Samples | None = None
        if stored.shape[2] == 4:
            alpha = cv2.extractChannel(stored, 3)
            alpha = alpha if alpha.dtype == np.uint8 else (alpha // 256).astype(np.uint8)
        return cv2.cvtColor(stored, cv2.COLOR_BGR2RGB), alpha

    def _upright(self, samples: Samples) -> Samples:
        exif = Image.Exif()
        try:
            exif.load(self._image.info.get("exif", b""))
            transpose, down, across = _ORIENTATIONS[exif[ExifTags.Base.Orientation]]
        except Exception:  # absent, upright or malformed: viewers show it as stored
            return samples
        return np.ascontiguousarray((samples.swapaxes(0, 1) if transpose else samples)[::down, ::across])


def _is_deep_colour_tiff(image: Image.Image) -> bool:
    """Pillow would keep only the high byte, which is dark if 12 bits are used. OpenCV misreads planes."""
    if image.format != "TIFF" or image.mode not in ("RGB", "RGBA"):
        return False
    tags = image.getexif()
    return 16 in tags[ExifTags.Base.BitsPerSample] and tags.get(ExifTags.Base.PlanarConfiguration) != 2


def _pillow_samples(image: Image.Image) -> tuple[Samples, Samples | None]:
    """The samples and the alpha channel of an image in any of Pillow's modes."""
    if image.mode.startswith(("I", "F")):
        samples = _deep_grey(image)
        hidden = image.info.get("transparency")
        return samples, None if hidden is None else (samples != hidden).astype(np.uint8) * 255
    if image.has_transparency_data:
        rgba = np.asarray(image.convert("RGBA"))
        return cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB), cv2.extractChannel(rgba, 3)
    mode = "L" if image.mode in ("1", "L") else "RGB"
    return np.asarray(image if image.mode == mode else image.convert(mode)), None


def _deep_grey(image: Image.Image) -> Samples:
    samples = np.asarray(image)
    if samples.dtype.kind != "u":
        if not 0 <= samples.min() <= samples.max() <= 0xFFFF:
            raise RowError("its values lie outside 0 to 65,535; save it with 8 or 16 bits")
        if image.mode == "F":
            samples = np.rint(samples * 255 if samples.max() <= 1 else samples)
    samples = samples.astype(np.uint16, copy=False)
    # Pillow inverts only shallower TIFFs in which zero is white.
    is_inverted = image.format == "TIFF" and image.getexif().get(ExifTags.Base.PhotometricInterpretation) == 0
    return ~to_8_bits(samples) if is_inverted else samples
