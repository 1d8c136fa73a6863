import numpy as np
import pytest

from grade_cli.learning.calibration import calibrate, softmax
from grade_cli.learning.conformal import fit_conformal, plausible
from grade_cli.learning.familiarity import fit_familiarity, is_familiar

LABELS = np.repeat(np.arange(4), [187, 135, 85, 36])


def ordinal_probabilities(random, labels):
    maturity = labels + 0.5 * random.normal(size=len(labels))
    return softmax(-((maturity[:, None] - np.arange(4)) ** 2))  # too timid: the sets must not care


def test_every_grade_is_covered_as_promised_by_adjacent_grades():
    random = np.random.default_rng(0)
    fresh = np.repeat(np.arange(4), 50)
    sets = []
    for _ in range(20):
        fitted = fit_conformal(ordinal_probabilities(random, LABELS), LABELS)
        sets.append(
            [plausible(fitted, each, 0.9, ordered=True) for each in ordinal_probabilities(random, fresh)]
        )
    covered = np.array(sets)[:, np.arange(len(fresh)), fresh].reshape(20, 4, -1).mean(axis=(0, 2))
    np.testing.assert_allclose(covered, 0.91, atol=0.035)
    assert np.abs(np.diff(np.array(sets, int), prepend=0, append=0)).sum(axis=-1).max() == 2


def test_the_order_of_the_grades_improves_the_calibration():
    random = np.random.default_rng(0)
    trend = (LABELS + 0.4 * random.normal(size=len(LABELS)))[:, None] * np.linspace(-1, 1, 4)
    scores = trend + random.normal(size=trend.shape) @ np.outer([1, -1, -1, 1], [1, -1, -1, 1])
    assert calibrate(scores, LABELS, ordered=True).loss < 0.7 * calibrate(scores, LABELS, ordered=False).loss


def test_a_rare_and_varied_grade_is_not_declined_for_it():
    random = np.random.default_rng(0)

    def profiles(labels):
        return random.normal(size=(len(labels), 24)) * np.where(labels == 3, 1.5, 1)[:, None]

    fitted = fit_familiarity(profiles(LABELS), LABELS, np.arange(len(LABELS)), seed=0)
    assert np.mean([is_familiar(fitted, each) for each in profiles(np.full(500, 3))]) > 0.96
    assert not any(is_familiar(fitted, each + 3) for each in profiles(LABELS))


@pytest.mark.parametrize("count", [1, 2, 4])
@pytest.mark.parametrize("distance", [1, 2, 5, 50])
def test_no_few_images_switch_declining_off(count, distance):
    random = np.random.default_rng(0)
    labels = np.repeat(np.arange(3), [60, 60, 2 * count + 3])
    profiles = random.normal(size=(len(labels), 24))
    profiles[-count:] -= distance
    fitted = fit_familiarity(profiles, labels, np.arange(len(labels)), seed=0)
    assert np.mean([is_familiar(fitted, each) for each in 3 * random.normal(size=(200, 24))]) < 0.05
    assert np.mean([is_familiar(fitted, each) for each in random.normal(size=(200, 24))]) > 0.96
