"""The decoder that the newest Python has in place of GDCM gives the same pixels."""

import numpy as np
import pytest
from pydicom import uid

from grade_cli.inputs.dicom import frames as dicom_frames
from grade_cli.inputs.files import read_scan
from tests.inputs.dicom_builder import write_dicom

NOISE = np.random.default_rng(0).integers(0, 4096, (40, 56, 3))


@pytest.mark.parametrize("syntax", [uid.JPEGLossless, uid.JPEGLosslessSV1])
@pytest.mark.parametrize(
    ("pixels", "photometric", "bits"),
    [
        (NOISE[..., 0].astype("u1"), "MONOCHROME2", 8),
        (NOISE[..., 0].astype("u2"), "MONOCHROME1", 12),
        ((NOISE[..., 0] - 2048).astype("i2"), "MONOCHROME2", 12),
        (NOISE.astype("u1"), "RGB", 8),
        (NOISE.astype("u1"), "YBR_FULL", 8),
    ],
)
def test_lossless_jpeg(tmp_path, monkeypatch, syntax, pixels, photometric, bits):
    path = write_dicom(
        tmp_path / "a.dcm",
        pixels,
        syntax,
        PhotometricInterpretation=photometric,
        BitsStored=bits,
        HighBit=bits - 1,
    )
    expected = read_scan(path)
    monkeypatch.setitem(dicom_frames.DECODERS, str(syntax), "imagecodecs")
    np.testing.assert_array_equal(read_scan(path).grey, expected.grey)


def test_a_real_file(shared_data, monkeypatch):
    path = shared_data / "dicom/JPGLosslessP14SV1_1s_1f_8b.dcm"
    expected = read_scan(path)
    monkeypatch.setitem(dicom_frames.DECODERS, str(uid.JPEGLosslessSV1), "imagecodecs")
    np.testing.assert_array_equal(read_scan(path).grey, expected.grey)
