"""The decoder for each DICOM transfer syntax. Decoders differ slightly, so none is left to chance."""

import sys

# GDCM copes with the most vendors' quirks, but cannot be installed on the newest Python.
LOSSLESS_JPEG = "gdcm" if sys.version_info < (3, 15) else "imagecodecs"

IMPLICIT = "1.2.840.10008.1.2"
EXPLICIT = f"{IMPLICIT}.1"
DEFLATED = f"{IMPLICIT}.1.99"
BIG_ENDIAN = f"{IMPLICIT}.2"
RLE = f"{IMPLICIT}.5"

# "native" is uncompressed and "opencv" is the decoder of JPEG files; pydicom has plugins for the rest,
# but for imagecodecs.
DECODERS = {
    IMPLICIT: "native",
    EXPLICIT: "native",
    DEFLATED: "native",
    BIG_ENDIAN: "native",
    RLE: "pydicom",
    f"{IMPLICIT}.4.50": "opencv",  # JPEG baseline
    f"{IMPLICIT}.4.51": "opencv",  # JPEG extended, at 8 bits
    f"{IMPLICIT}.4.57": LOSSLESS_JPEG,  # JPEG lossless
    f"{IMPLICIT}.4.70": LOSSLESS_JPEG,  # JPEG lossless, first-order prediction
    f"{IMPLICIT}.4.80": "pyjpegls",  # JPEG-LS lossless
    f"{IMPLICIT}.4.81": "pyjpegls",  # JPEG-LS near-lossless
    f"{IMPLICIT}.4.90": "pillow",  # JPEG 2000 lossless
    f"{IMPLICIT}.4.91": "pillow",  # JPEG 2000
}
