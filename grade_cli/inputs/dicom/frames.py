"""Decodes single frames of a DICOM file to 8-bit grey or RGB, reading only their bytes."""

import io
from typing import Any

import cv2
import numpy as np
from pydicom import Dataset
from pydicom.encaps import encapsulate, get_frame
from pydicom.pixels.decoders.base import get_decoder
from pydicom.uid import UID, JPEG2000TransferSyntaxes

from grade_cli.errors import RowError
from grade_cli.inputs.dicom.file import DEFLATED_REMEDY, UNDEFINED_LENGTH, DicomFile, tags, text
from grade_cli.inputs.dicom.fragments import count_frames, find_fragments
from grade_cli.inputs.dicom.layout import has_longer_rows, is_smoother, with_true_planes
from grade_cli.inputs.dicom.palette import apply_palette
from grade_cli.inputs.dicom.syntaxes import BIG_ENDIAN, DECODERS, DEFLATED, LOSSLESS_JPEG, RLE
from grade_cli.inputs.pictures import jpeg, limits
from grade_cli.inputs.pictures.file_access import damaged, native_decoder
from grade_cli.inputs.pictures.pixels import Samples, to_8_bits, to_16_bits

FRAME_TAGS = tags(
    *("Rows", "Columns", "NumberOfFrames", "SamplesPerPixel", "PhotometricInterpretation"),
    *("PlanarConfiguration", "BitsAllocated", "BitsStored", "HighBit", "PixelRepresentation"),
)

_ONE_SAMPLE = ("MONOCHROME1", "MONOCHROME2", "PALETTE COLOR")
_THREE_SAMPLES = ("RGB", "YBR_FULL", "YBR_FULL_422", "YBR_PARTIAL_422", "YBR_ICT", "YBR_RCT")
_PADDING_BYTES = 4096
_MOST_BYTES_A_PIXEL = 6
_FLOAT_PIXELS = tags("FloatPixelData", "DoubleFloatPixelData")
_TOO_MANY_PIXELS = "it has more pixels than its header says"
_REMEDY = "export it again as uncompressed DICOM or as PNG"


class Frames:
    """The pixel data of one file. Creating it checks the header, and decodes nothing."""

    def __init__(self, dicom: DicomFile) -> None:
        self._dicom, elements = dicom, dicom.elements
        self._decoder = _decoder_for(dicom.syntax)
        if dicom.last_tag_seen in _FLOAT_PIXELS:
            raise RowError(f"floating-point pixels cannot be read; {_REMEDY}")
        if dicom.pixels_start is None or not elements.get("Rows") or not elements.get("Columns"):
            raise damaged("it holds no pixels")
        self._start = dicom.pixels_start
        self.width, self.height = int(elements.Columns), int(elements.Rows)
        self.count = stated_frames(elements)
        limits.check_pixels(self.width, self.height)
        limits.check_frames(self.count)

        self._samples = int(elements.get("SamplesPerPixel") or 1)
        self._allocated = int(elements.BitsAllocated)
        self._bits = int(elements.get("BitsStored") or self._allocated)
        self._photometric = text(elements, "PhotometricInterpretation").upper()
        if self._allocated not in (1, 8, 16, 32):
            raise RowError(f"pixels of {self._allocated} bits cannot be read, only 1, 8, 16 or 32; {_REMEDY}")
        if self._photometric not in {1: _ONE_SAMPLE, 3: _THREE_SAMPLES}.get(self._samples, ()):
            raise RowError(f"its pixels are not declared as monochrome, palette, RGB or YBR; {_REMEDY}")
        if self._decoder == "native":
            self._check_uncompressed()
        else:
            fragments = find_fragments(dicom, self._start)
            if self.count == 1:
                self.count = count_frames(dicom, fragments)
                limits.check_frames(self.count)

    def decode(self, index: int, *, full_depth: bool = False) -> Samples:
        """With `full_depth`, grey samples of more than 8 bits come as full-scale uint16."""
        self._dicom.stream.seek(self._start)
        if self._decoder == "native":
            samples, photometric = self._run_pydicom(self._dicom.stream, index, self.count), self._photometric
            if self._samples == 3 and not photometric.endswith("_422"):
                samples = with_true_planes(samples, bool(self._dicom.elements.get("PlanarConfiguration")))
        else:
            stream = get_frame(self._dicom.stream, index, number_of_frames=self.count)
            samples, photometric = self._decompress(stream)
            samples = self._in_stated_shape(samples)
        if photometric == "PALETTE COLOR":
            byte_order = ">" if self._dicom.syntax == BIG_ENDIAN else "<"
            return apply_palette(samples, self._dicom.elements, byte_order)
        wide = to_16_bits(samples, self._bits) if full_depth else None
        pixels = to_8_bits(samples, self._bits) if wide is None else wide
        if photometric.startswith(("YBR_FULL", "YBR_PARTIAL")):
            return _ybr_to_rgb(pixels, partial="PARTIAL" in self._photometric)
        return ~pixels if photometric == "MONOCHROME1" else pixels

    def _check_uncompressed(self) -> None:
        dicom = self._dicom
        if dicom.pixels_length == UNDEFINED_LENGTH:
            raise damaged("its pixels are compressed, but it does not say how")
        needed = self.count * self.width * self.height * self._samples * self._allocated // 8
        if self._photometric.endswith("_422"):
            if dicom.pixels_length >= needed:  # decompressed by a tool that kept the JPEG's label
                self._photometric = self._photometric.removesuffix("_422")
            else:
                needed = needed * 2 // 3
        # A little padding is usual.
        if self.count == 1 and dicom.pixels_length > needed + min(
            needed - 1, max(needed // 8, _PADDING_BYTES)
        ):
            self._count_unstated_frames(needed)
            needed *= self.count
        if dicom.syntax == DEFLATED:
            limits.check_bytes(self._start + needed, limits.MAX_INFLATED_BYTES, "the clip", DEFLATED_REMEDY)
        elif dicom.stream.seek(0, io.SEEK_END) < self._start + needed:
            raise damaged("part of the picture is missing")
        if dicom.pixels_length < needed:
            raise damaged("it has fewer pixels than its header says")
        high_bit = self._dicom.elements.get("HighBit") or 0
        if self._bits <= high_bit < self._allocated:  # older files may hold their bits at the top
            self._bits = high_bit + 1

    def _count_unstated_frames(self, frame_bytes: int) -> None:
        """More pixels than one frame holds are a clip, unless the header has the wrong width or depth."""
        count, rest = divmod(self._dicom.pixels_length, frame_bytes)
        limits.check_frames(count)
        if rest > _PADDING_BYTES or count == 1:
            raise damaged(_TOO_MANY_PIXELS)
        if count <= _MOST_BYTES_A_PIXEL:
            self._dicom.stream.seek(self._start)
            if has_longer_rows(self._run_pydicom(self._dicom.stream, 0, count), count):
                raise damaged(_TOO_MANY_PIXELS)
        self.count = count

    def _decompress(self, stream: bytes) -> tuple[Samples, str]:
        photometric, width, height, channels = self._photometric, self.width, self.height, self._samples
        if self._dicom.syntax in JPEG2000TransferSyntaxes:
            stream = jpeg.bare_jpeg_2000(stream)
            width, height, channels, gives_rgb = jpeg.read_jpeg_2000_header(stream)
            photometric = "RGB" if gives_rgb else photometric
            if self._samples == 3 and self._bits > 8:
                self._decoder = LOSSLESS_JPEG  # Pillow has no colour this deep
        elif self._dicom.syntax != RLE:
            stream += jpeg.END_OF_IMAGE  # which some scanners leave out
            header = jpeg.read_jpeg_header(stream)
            if self._decoder == "opencv":
                return self._decode_lossy_jpeg(stream, header)
            width, height, channels = header.width, header.height, header.channels
            # Lossless coding converts no colours, though some encoders write a marker that says it did.
            stream = header.unmarked + stream[header.start_of_frame :]
        self._check_size(width, height, channels)
        with native_decoder():
            if self._decoder == "imagecodecs":
                return self._run_imagecodecs(stream), photometric
            return self._run_pydicom(encapsulate([stream]), 0, 1, rows=height, columns=width), photometric

    def _run_imagecodecs(self, stream: bytes) -> Samples:
        import imagecodecs

        if self._dicom.syntax in JPEG2000TransferSyntaxes:
            return np.asarray(imagecodecs.jpeg2k_decode(stream))
        space = "RGB" if self._samples == 3 else "GRAYSCALE"  # the same in and out converts nothing
        samples = np.asarray(imagecodecs.jpeg8_decode(stream, colorspace=space, outcolorspace=space))
        kind = "i" if self._dicom.elements.get("PixelRepresentation") else "u"
        unused = self._allocated - self._bits  # as pydicom does: drop those bits, and spread the sign
        return np.asarray(samples.astype(f"{kind}{self._allocated // 8}") << unused >> unused)

    def _check_size(self, width: int, height: int, channels: int) -> None:
        """Decoders believe the stream, whose size no limit has seen."""
        if channels != self._samples:
            raise _other_size(f"{self._samples} and {channels} samples a pixel")
        if sorted((width, height)) != sorted((self.width, self.height)):
            raise _other_size(f"{self.width} x {self.height} and {width} x {height} pixels")

    def _in_stated_shape(self, samples: Samples) -> Samples:
        """Some scanners give their compressor the width for the height, which leaves the samples in order."""
        if samples.shape[0] == self.height:
            return samples
        stated = samples.reshape(self.height, self.width, *samples.shape[2:])
        if not is_smoother(stated, samples):
            raise _other_size("the width of one is the height of the other")
        return stated

    def _decode_lossy_jpeg(self, stream: bytes, header: jpeg.JpegHeader) -> tuple[Samples, str]:
        self._check_size(header.width, header.height, self._samples)  # grey is often declared as colour
        if header.bits != 8:
            raise RowError(f"lossy JPEG of {header.bits} bits cannot be read, only of 8; {_REMEDY}")
        # Headers often say RGB of a stream that is not, so the stream has the first word.
        if self._photometric == "RGB" and not header.tells_colour_space:
            stream = jpeg.mark_as_rgb(stream)
        pixels = jpeg.decode_jpeg(stream)
        return pixels, self._photometric if pixels.ndim == 2 and self._samples == 1 else "RGB"

    def _run_pydicom(self, source: Any, index: int, count: int, **size: int) -> Samples:
        elements = self._dicom.elements
        plugin = "" if self._decoder == "native" else self._decoder
        # pydicom lays out the partial range as it does the full one, but does not know its name.
        layout = self._photometric.replace("PARTIAL", "FULL")
        options: dict[str, Any] = {
            "rows": self.height,
            "columns": self.width,
            "number_of_frames": count,
            "samples_per_pixel": self._samples,
            "bits_allocated": self._allocated,
            "bits_stored": self._bits,
            "pixel_representation": elements.get("PixelRepresentation") or 0,
            # The JPEG family's decoders interleave the samples, whatever the header says.
            "planar_configuration": 0 if plugin else elements.get("PlanarConfiguration") or 0,
            "photometric_interpretation": layout.removesuffix("_422") if plugin else layout,
            "pixel_keyword": "PixelData",
            "pixel_vr": self._dicom.pixels_vr,
            "view_only": True,
            **size,
        }
        decoder = get_decoder(self._dicom.syntax)
        return decoder.as_array(source, index=index, raw=True, decoding_plugin=plugin, **options)[0]


def stated_frames(elements: Dataset) -> int:
    """1 if the header gives no usable number."""
    try:
        return max(int(elements.NumberOfFrames), 1)
    except (AttributeError, TypeError, ValueError):
        return 1


def _other_size(how: str) -> RowError:
    return RowError(f"its header and its compressed picture differ in size ({how}); {_REMEDY}")


def _decoder_for(syntax: UID) -> str:
    if syntax in DECODERS:
        return DECODERS[syntax]
    name = syntax.name if syntax.is_valid else "unknown"
    raise RowError(f"its transfer syntax ({name}) cannot be read; {_REMEDY}")


def _ybr_to_rgb(ybr: Samples, partial: bool) -> Samples:
    """ITU-R BT.601. In the partial range luma runs from 16 to 235, and chroma from 16 to 240."""
    matrix = np.array([[1, 0, 1.402], [1, -0.344136, -0.714136], [1, 1.772, 0]])
    if partial:
        matrix *= (255 / 219, 255 / 224, 255 / 224)
    black = (16 if partial else 0, 128, 128)
    return cv2.transform(ybr, np.column_stack([matrix, -matrix @ black]))
