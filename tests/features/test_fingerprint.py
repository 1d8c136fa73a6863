"""Copies share a fingerprint, other images do not, and a fingerprint shows no picture."""

import cv2
import numpy as np
import pytest

from benchmarks.copies import KINDS, distances, padded, print_of, synthetic_images
from grade_cli.ear.oct.modality import Oct
from grade_cli.ear.otoscopy.modality import Otoscopy
from grade_cli.features.copies import NEAR, copies
from grade_cli.features.fingerprint import CODE_BITS, GRID, SIZE, _signs, fingerprint
from grade_cli.features.tissue import Tissue
from grade_cli.features.ultrasound import Ultrasound
from grade_cli.inputs.files import read_scan
from grade_cli.phantoms.cohort import cohort
from grade_cli.phantoms.eardrum import Eardrum
from grade_cli.phantoms.placenta import simulate
from tests.studies import speckle


def tissue_in(grey, field=None):
    field = np.ones(grey.shape, bool) if field is None else field
    return Tissue(field, field, grey * field)


def random_prints(count, share=0.5):
    bits = np.random.default_rng(count).random((count, 8 * SIZE)) < share
    return np.packbits(bits, axis=1)


@pytest.fixture(scope="module")
def phantom():
    return simulate(cohort(1)[0])


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_copy_is_found(phantom, kind):
    pictures = phantom.image, speckle(0), KINDS[kind](phantom.image)
    assert copies([print_of(each, Ultrasound()) for each in pictures]) == [(0, 2)]


def test_a_moved_copy_is_found_though_its_field_has_another_edge(phantom):
    grey, sector = (padded(each, 10, 40, 70, 0) for each in (phantom.image, phantom.sector.view(np.uint8)))
    narrower = cv2.erode(sector, np.ones((3, 3), np.uint8)) > 0
    tissues = tissue_in(phantom.image, phantom.sector), tissue_in(grey, narrower)
    assert copies([fingerprint(each) for each in tissues]) == [(0, 1)]


def test_a_copy_is_found_though_its_field_lacks_a_part(phantom):
    shallow = phantom.sector.copy()
    shallow[np.flatnonzero(shallow.any(axis=1))[-40] :] = False
    assert copies([fingerprint(tissue_in(phantom.image, each)) for each in (phantom.sector, shallow)]) == [
        (0, 1)
    ]


def test_phantoms_of_one_layout_are_far_apart():
    prints = [print_of(each.picture, each.modality) for each in synthetic_images(6, Ultrasound())]
    assert distances(prints)[np.triu_indices(len(prints), 1)].min() > NEAR + 30


@pytest.mark.parametrize("kind", ["JPEG 50", "calipers"])
def test_smooth_pictures_that_share_their_edges_match_only_the_same_pixels(kind):
    ears = [KINDS[kind](Eardrum(hollow=1, seed=seed).draw()) for seed in (0, 1, 2, 0)]
    assert copies([print_of(ear, Otoscopy()) for ear in ears]) == [(0, 3)]


@pytest.mark.parametrize(
    "grey",
    [
        np.zeros((200, 300)),
        np.full((200, 300), 128),
        np.add.outer(np.arange(200), np.arange(300)) / 50,
        np.random.default_rng(0).integers(100, 102, (200, 300)),
        np.ones((1, 1)),
        np.ones((1, 200_000)),
    ],
    ids=["black", "grey", "faint ramp", "faint noise", "one pixel", "one row"],
)
def test_a_flat_picture_matches_nothing(grey):
    flat = fingerprint(tissue_in(grey.astype(np.uint8)))
    assert len(flat) == SIZE
    assert copies([flat, flat, b"", b""]) == []


def test_a_stored_fingerprint_still_matches():
    """Model files hold these, so the method must not drift."""
    y, x = np.mgrid[:300, :400]
    grey = (128 + 60 * np.sin(x * x / 900 + y / 7) * np.sin(y * y / 700 + x / 9)).astype(np.uint8)
    stored = bytes.fromhex(
        "d1215fd33c2780644fe1c85e423e3537b236ebfc620557d3c4a638b59c6a3198"
        "d1215fd33c2780644fe1c85e423e3537b236ebfc620557d3c4a638b59c6a3198"
        "b2d280eae14d267c73ef8ca7b60415f0b56d959bf703be2403a60f0f544fc11b"
        "d1215fd33c2780644fe1c85e423e3537b236ebfc620557d3c4a638b59c6a3198"
    )
    differing = np.frombuffer(fingerprint(tissue_in(grey)), np.uint8) ^ np.frombuffer(stored, np.uint8)
    assert np.bitwise_count(differing).sum() <= 8


def test_the_picture_cannot_be_projected_back(phantom):
    tissue = tissue_in(phantom.image, phantom.sector)
    bits = np.unpackbits(np.frombuffer(fingerprint(tissue), np.uint8))[:CODE_BITS]
    guess = cv2.blur(((2.0 * bits - 1) @ _signs()).reshape(GRID, GRID), (3, 3))
    thumbnail = cv2.resize(tissue.grey, (GRID, GRID), interpolation=cv2.INTER_AREA)
    assert abs(np.corrcoef(guess.ravel(), thumbnail.ravel())[0, 1]) < 0.15


def test_the_search_finds_the_planted_copies_and_no_others():
    originals = random_prints(3000)
    changed = originals[:500] ^ random_prints(500, share=0.15)
    assert copies([row.tobytes() for row in (*originals, *changed)]) == [(i, 3000 + i) for i in range(500)]


def test_thousands_of_copies_make_one_set():
    prints = [row.tobytes() for row in random_prints(1) ^ random_prints(3000, share=0.05)]
    assert copies(prints) == [(0, index) for index in range(1, 3000)]
    assert copies(prints[:1]) == copies([]) == []


@pytest.mark.parametrize(
    ("pattern", "modality"),
    [
        ("hc18/images/*", Ultrasound()),
        ("breast/images/*", Ultrasound()),
        ("eardrum/train/*/*[ei]1?0.jpg", Otoscopy()),
        ("oct-retina/CNV/*", Oct(least_db=0)),
    ],
)
def test_real_images_match_their_own_copies_only(shared_data, pattern, modality):
    pictures = [read_scan(path).grey for path in sorted(shared_data.glob(pattern))[:6]]
    count = len(pictures)
    assert count > 3
    pictures += [KINDS["banner, 0.7, JPEG"](each) for each in pictures]
    assert copies([print_of(each, modality) for each in pictures]) == [(i, count + i) for i in range(count)]


def test_a_lossy_export_matches_its_original(shared_data):
    scans = (read_scan(shared_data / "dicom" / name) for name in ("US1_UNCR.dcm", "US1_J2KI.dcm"))
    assert copies([fingerprint(Ultrasound().find_tissue(scan)) for scan in scans]) == [(0, 1)]
