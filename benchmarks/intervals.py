"""Do the 95% intervals hold the truth 95% of the time? `python -m benchmarks.intervals`

Studies are drawn from a population with the paper's shares of grades, in which the views of one patient
share most of their error. The truth is each measure on a very large study from the same population.
"""

import argparse

import numpy as np

from grade_cli.arrays import Floats, Indices
from grade_cli.evaluation.intervals import Bootstrap, Measures
from grade_cli.evaluation.metrics import differences, measures
from grade_cli.learning.calibration import softmax
from grade_cli.reports.text import aligned

SHARES = np.array([187, 135, 85, 36]) / 443
SCALE = (0, 1, 2, 3)
SHOWN = (
    *("balanced_accuracy", "accuracy", "map", "auc", "specificity", "linear_kappa", "quadratic_kappa"),
    *("mean_absolute_error", "recall/0", "recall/3", "precision/3", "auc/3", "difference"),
)


def draw_study(patients: int, random: np.random.Generator) -> tuple[Indices, Indices, Floats, Floats]:
    """Each image's patient and grade, and its probabilities from a grader and from a noisier one."""
    patient = np.repeat(np.arange(patients), random.integers(1, 6, patients))
    grade = random.choice(4, patients, p=SHARES)[patient]
    seen = grade + 0.45 * random.normal(size=patients)[patient] + 0.25 * random.normal(size=len(patient))
    blurred = seen + 0.3 * random.normal(size=len(patient))
    better, worse = (softmax(-((each[:, None] - SCALE) ** 2) / 0.53) for each in (seen, blurred))
    return patient, grade, better, worse


def measure_all(weights: Floats, grade: Indices, better: Floats, worse: Floats) -> Measures:
    difference = differences(weights, grade, better, worse, SCALE)["balanced_accuracy"]
    return measures(weights, grade, better, SCALE) | {"difference": difference}


def coverage(patients: int, studies: int, *, by_patient: bool = True) -> dict[str, float]:
    """Among the studies that give an interval, the share whose interval holds the truth."""
    random = np.random.default_rng(patients)
    everyone, *population = draw_study(100_000, random)
    truth = measure_all(np.ones((1, len(everyone))), *population)
    held: dict[str, list[bool]] = {name: [] for name in SHOWN}
    for seed in range(studies):
        patient, *study = draw_study(patients, random)
        figures = Bootstrap(patient if by_patient else np.arange(len(patient)), seed).figures(
            measure_all, [study]
        )
        for name in SHOWN:
            if (figure := figures[name])["low"] is not None:
                held[name].append(figure["low"] <= truth[name].values[0] <= figure["high"])
    return {name: float(np.mean(each)) for name, each in held.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=400)
    studies = parser.parse_args().studies
    columns = {
        "30 patients": coverage(30, studies),
        "60 patients": coverage(60, studies),
        "200 patients": coverage(200, studies),
        "60, resampling images": coverage(60, studies, by_patient=False),
    }
    rows = [[name, *(f"{column[name]:.2f}" for column in columns.values())] for name in SHOWN]
    print(aligned([["measure", *columns], *rows]))


if __name__ == "__main__":
    main()
