from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.uid import ExplicitVRLittleEndian, OphthalmicTomographyImageStorage, generate_uid

from grade_cli.ear.oct.alines import Alines
from grade_cli.ear.oct.modality import Oct
from grade_cli.ear.oct.profiles import attenuation, central_peak, peak_measures
from grade_cli.ear.oct.signal import otsu
from grade_cli.ear.oct.surfaces import Surfaces, radial_thickness, track
from grade_cli.errors import RowError, Ungradable, UsageError
from grade_cli.inputs.files import classify, read_scan
from grade_cli.inputs.manifest import Row
from grade_cli.phantoms.oct import Ear, simulate

SMALL = (256, 120)
EAR = Ear(top_um=200)


def view_of(path, region=None, pixel_mm=None, **settings):
    modality = Oct(**settings)
    scan = modality.read(Row("row 2", path, {}, pixel_mm=pixel_mm))
    return modality.view(scan, modality.find_tissue(scan), region)


def measures(path, **settings):
    return Alines().describe(view_of(path, **settings), None)["descriptors"][:, :12]


@pytest.fixture
def saved(tmp_path):
    def save(array):
        np.save(tmp_path / "scan.npy", array)
        return tmp_path / "scan.npy"

    return save


@pytest.fixture(scope="module")
def pixels():
    return simulate(EAR, SMALL)


def write_dicom(path, samples, bits, photometric):
    file = Dataset()
    file.file_meta = FileMetaDataset()
    file.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    file.SOPClassUID, file.SOPInstanceUID, file.Modality = (
        OphthalmicTomographyImageStorage,
        generate_uid(),
        "OPT",
    )
    file.set_pixel_data(samples, photometric, bits)
    file.save_as(path, enforce_file_format=True)


@pytest.mark.parametrize("tilt", [0, 15, 30, 45, -45])
def test_radial_thickness_is_within_five_per_cent(saved, tilt):
    scan = simulate(Ear(seed=abs(tilt), tilt_degrees=tilt, top_um=750), (640, 300))
    assert np.percentile(measures(saved(scan))[:, 0], [2, 98]) == pytest.approx(100, rel=0.05)


def test_a_slab_keeps_its_thickness_where_the_normal_leaves_the_scan():
    lines = np.arange(200)
    top = 2.0 * lines  # 45 degrees, in pixels twice as wide as deep
    thickness, meets = radial_thickness(Surfaces(lines, top, top, top + 50 * 2**0.5, np.full(200, 2.0)), 2, 4)
    assert thickness == pytest.approx(100)
    assert meets.tolist() == [False] * 18 + [True] * 182


def test_tracking_skips_strays_and_crosses_a_gap():
    lines = np.r_[0:40, 60:100]
    depths = 100.0 + lines
    depths[[0, 20]] = 5
    assert np.flatnonzero(~track(lines, depths, 10)).tolist() == [0, 20]


def test_otsu_parts_each_line_midway():
    lines = np.array([[0] * 80 + [30] * 20, [0] * 50 + [10] * 50], np.float32)
    assert otsu(lines) == pytest.approx([15, 5], abs=0.5)


def test_attenuation_recovers_an_exponential_decay():
    intensity = np.exp(-2 * 3.0 * 0.005 * np.arange(1000))
    assert attenuation(intensity[None], 0.005)[0, :200] == pytest.approx(3.0)


def test_peaks_are_measured_in_their_own_line():
    profiles = np.zeros((3, 12))
    profiles[0, [2, 8]], profiles[1, 4:7], profiles[2, 5] = (10, 20), 30, 4
    expected = [[6, 2, 0, 15, 5, 2], [0, 6, 0, 30, 0, 1], [0] * 6]
    assert np.transpose(peak_measures(profiles, np.full(3, 5), 2.0)) == pytest.approx(np.array(expected))


def test_the_central_peak_of_a_slab_is_a_sinc():
    width, prominence = central_peak(20.0 * (np.arange(500) < 50)[None], 0.002)
    assert (width[0], prominence[0]) == pytest.approx((1.207 / 0.1, 20 * 0.1), rel=0.01)


def test_every_deep_format_gives_the_same_measures(tmp_path, saved, pixels):
    expected = measures(saved(pixels))
    decibels = (5 + pixels / 0xFFFF * 50).astype(np.float32)
    Image.fromarray(pixels).save(tmp_path / "a.tif")
    Image.fromarray(pixels).save(tmp_path / "a.png")
    write_dicom(tmp_path / "a.dcm", pixels, 16, "MONOCHROME2")
    write_dicom(tmp_path / "b.dcm", ~pixels, 16, "MONOCHROME1")
    for name in ("a.tif", "a.png", "a.dcm", "b.dcm"):
        assert classify(tmp_path / name) == "image"
        assert np.array_equal(measures(tmp_path / name), expected)
    for array in (pixels.astype(">i4"), np.asfortranarray(pixels), pixels[None]):
        assert np.array_equal(measures(saved(array)), expected)

    Image.fromarray(decibels).save(tmp_path / "floats.tif")
    write_dicom(tmp_path / "c.dcm", pixels >> 4, 12, "MONOCHROME2")
    close = pytest.approx(expected.mean(axis=0), rel=0.01)
    assert measures(tmp_path / "floats.tif").mean(axis=0) == close
    assert measures(tmp_path / "c.dcm").mean(axis=0) == close
    assert measures(saved(10 ** (decibels / 10)), floats="intensity").mean(axis=0) == close
    assert measures(saved(pixels / 0xFFFF), floats="brightness").mean(axis=0) == close


def test_the_low_byte_is_kept(saved, pixels):
    assert np.array_equal(read_scan(saved(pixels), full_depth=True).full_depth, pixels)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.array([[{"a": 1}]], object), "neither integers nor real"),
        (np.zeros((64, 64), complex), "neither integers nor real"),
        (np.zeros(9), "no image"),
        (np.full((64, 64), -1), "outside 0 to 65,535"),
        (np.full((64, 64), np.nan), "no usable number"),
        (np.eye(64) * 1e5, "not decibels"),
        (np.eye(64), "not decibels"),
    ],
)
def test_unusable_arrays_are_refused_with_the_cause(saved, array, cause):
    with pytest.raises(RowError, match=cause):
        view_of(saved(array))


def test_a_cut_array_is_damaged(saved, pixels):
    path = saved(pixels)
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(RowError, match="cut short"):
        view_of(path)


def test_scales_reach_the_measures(saved):
    path = saved(simulate(replace(EAR, tilt_degrees=20), SMALL))
    plain = measures(path).mean(axis=0)
    assert measures(path, depth_um=4.8, width_um=12)[:, 0].mean() == pytest.approx(2 * plain[0])
    assert np.array_equal(measures(path, pixel_mm=0.012), measures(path, width_um=12))
    assert measures(path, white_db=105)[:, 4].mean() == pytest.approx(2 * plain[4], rel=0.02)
    with pytest.raises(UsageError, match="above black_db"):
        Oct(white_db=5)


def test_too_little_signal_asks_for_a_retake(saved, pixels):
    faint = [simulate(replace(EAR, signal_db=decibels), SMALL) for decibels in (-30, 5, 14)]
    hidden = simulate(replace(EAR, shadow=0.9), SMALL)
    for scan in (*faint, hidden, pixels * 0, pixels | 0xFFFF, pixels[:, :10]):
        with pytest.raises(Ungradable, match=r"^retake"):
            view_of(saved(scan))


def test_white_wedges_and_the_zero_delay_stripe_are_no_surface(saved, pixels):
    wedge, stripe = pixels.copy(), pixels.copy()
    wedge[np.add(*np.indices(SMALL) * [[[3]], [[1]]]) < 110] = 0xFFFF
    stripe[:4] = 50_000
    for scan in (wedge, stripe):
        assert measures(saved(scan))[:, 0] == pytest.approx(np.full(SMALL[1], 100), rel=0.05)


def test_a_mask_keeps_to_its_lines_and_the_view_hides_the_rest(saved, pixels):
    region = np.zeros(SMALL, bool)
    region[:, 30:90] = True
    view = view_of(saved(pixels), region)
    assert view.surfaces.lines.tolist() == list(range(30, 90))
    assert not view.grey[:, :30].any()
    assert not view.grey[:50].any()


def test_the_top_follows_a_real_eardrum(shared_data):
    surfaces = view_of(shared_data / "oct-ear" / "middle_ear.png").surfaces
    # Model-labelled rows of the eardrum at these columns.
    assert np.interp([40, 150, 220, 330, 380], surfaces.lines, surfaces.top) == pytest.approx(
        [42, 66, 97, 157, 185], abs=12
    )
