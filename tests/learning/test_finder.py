"""The finder, on made-up descriptions in which each kind of tissue has features of its own."""

import csv

import cv2
import numpy as np
import pytest
from safetensors.numpy import load, save

from benchmarks.finder import case_of
from grade_cli.features.outline import SIDE, dice
from grade_cli.inputs.files import read_scan
from grade_cli.inputs.mask_files import read_mask
from grade_cli.learning.bases import Images
from grade_cli.learning.finder import Example, find, fit_finder
from grade_cli.learning.presence import at_their_prevalence
from grade_cli.learning.tracing import outline_of
from grade_cli.storage.cache import Cache
from tests.studies import skip_without_weights

GRID, WIDTH = 16, 48
ORGAN, CHANGE, STRANGE = np.random.default_rng(0).normal(size=(3, WIDTH))
FIELD = np.tri(SIDE, k=100, dtype=bool)  # without its upper right corner


def example(seed, organ=ORGAN):
    """An ellipse of `organ`, anywhere; none if that is None."""
    random = np.random.default_rng(seed)
    outline = np.zeros((SIDE, SIDE), np.float32)
    features = random.normal(size=(GRID, GRID, WIDTH))
    if organ is not None:
        cv2.ellipse(outline, (random.uniform(35, 93, 2).tolist(), (70, 45), random.uniform(0, 180)), 1, -1)
        features += cv2.resize(outline, (GRID, GRID), interpolation=cv2.INTER_AREA)[..., None] * organ
    description = {
        "descriptors": np.rint(features * 10).astype(np.int8),
        "steps": np.full(WIDTH, 0.1, np.float32),
        "field": FIELD,
        "grey": (40 + 80 * outline + random.uniform(0, 20, outline.shape)).astype(np.uint8),
    }
    return Example(description, outline * FIELD, patient=seed)


def fitted(examples, unoutlined=(), seed=0):
    return fit_finder(examples, Images(len(unoutlined), lambda i: unoutlined[i].description, 0), seed)


@pytest.fixture(scope="module")
def finder():
    return load(save(fitted([example(seed) for seed in range(5)])))


def test_five_outlines_and_no_negatives_are_enough(finder):
    for seed in range(10, 15):
        new = example(seed)
        found = find(finder, new.description)
        assert found.probability > 0.5
        assert dice(found.outline, new.outline) > 0.9
        assert not found.outline[~FIELD].any()

        found = find(finder, example(seed, None).description)
        assert found.probability < 0.5
        assert not found.outline.any()


def test_what_excites_the_networks_but_looks_unlike_the_organ_is_passed_over(finder):
    assert find(finder, example(10, ORGAN + 3 * STRANGE).description).probability < 0.5


def test_a_faint_organ_is_less_certain(finder):
    clear, faint = (find(finder, example(10, gain * ORGAN).description) for gain in (1, 0.7))
    assert 0 <= faint.certainty < clear.certainty <= 1


def test_negatives_teach_what_to_pass_over():
    lookalike = ORGAN + 0.7 * CHANGE
    outlined = [example(seed) for seed in range(6)]
    negatives = [Example(example(s, lookalike).description, 0 * outlined[0].outline, s) for s in range(6, 12)]
    new = example(20, lookalike).description
    assert find(fitted(outlined), new).outline.any()
    assert not find(fitted(outlined + negatives), new).outline.any()


def test_unoutlined_images_lead_to_organs_that_no_outline_shows():
    def changed(angle):
        return np.cos(angle) * ORGAN + np.sin(angle) * CHANGE

    outlined = [example(seed) for seed in range(6)]
    between = [example(10 + seed, changed(angle)) for seed, angle in enumerate(np.linspace(0, 1, 24))]
    far = example(50, changed(0.9))
    assert not find(fitted(outlined), far.description).outline.any()
    assert dice(find(fitted(outlined, between), far.description).outline, far.outline) > 0.85


def test_few_of_many_unoutlined_images_are_read():
    read, description = [], example(9, None).description
    fit_finder([example(0), example(1)], Images(20_000, lambda i: read.append(i) or description, 0), 0)
    assert 0 < len(read) <= 150


def test_finds_among_mostly_empty_images_are_doubted():
    rare, common = (at_their_prevalence(np.array([0.9] + [rest] * 99))[0] for rest in (0.05, 0.95))
    assert rare < 0.5 < 0.9 < common


def test_the_same_seed_gives_the_same_finder(finder):
    again = fitted([example(seed) for seed in range(5)])
    assert save(again) == save(finder)


@pytest.mark.parametrize("count", [1, 2, 5])
def test_one_patient_is_enough(count):
    hers = [Example(each.description, each.outline, patient=7) for each in map(example, range(count))]
    new = example(10)
    assert dice(find(fitted([*hers, example(11, None)]), new.description).outline, new.outline) > 0.85


def test_an_outline_has_no_small_holes_and_no_faint_islands():
    chances = np.zeros((SIDE, SIDE), np.float32)
    chances[10:50, 10:50] = chances[80:100, 10:30] = 0.9
    chances[15:45, 15:40] = 0  # it is wrapped round something else
    expected = chances > 0
    chances[85:90, 15:20], chances[80:100, 80:100] = 0, 0.55
    assert np.array_equal(outline_of(chances, 0.5, FIELD), expected)


def test_real_livers_are_outlined_from_five(shared_data, tmp_path):
    skip_without_weights()
    cases = []
    with (shared_data / "liver" / "manifest.csv").open(newline="") as file:
        for row in list(csv.DictReader(file))[::27]:
            scan = read_scan(shared_data / "liver" / row["path"], None)
            truth = read_mask(shared_data / "liver" / row["mask"], scan.grey.shape)
            cases.append(case_of(scan, truth, row["patient"], Cache(tmp_path)))
    assert sum(array.nbytes for array in cases[0].example.description.values()) < 250_000
    learnt = fitted([case.example for case in cases[::2]])
    assert np.mean([case.dice(find(learnt, case.example.description)) for case in cases[1::2]]) > 0.75
