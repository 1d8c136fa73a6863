"""The recipe `oct-alines` on simulated ears: python -m benchmarks.oct [thickness accuracy degraded speed]"""

import sys
import timeit
from dataclasses import replace
from itertools import product

import numpy as np
from scipy.ndimage import median_filter, uniform_filter1d
from scipy.signal import find_peaks

from grade_cli.ear.oct.alines import Alines
from grade_cli.ear.oct.clinic import Clinic, colour_measures
from grade_cli.ear.oct.modality import Oct
from grade_cli.ear.oct.signal import otsu
from grade_cli.ear.oct.vote import AlineVote
from grade_cli.errors import Ungradable
from grade_cli.inputs.pictures.records import Scan
from grade_cli.learning.bases import Training
from grade_cli.phantoms.oct import WIDTH_UM, Ear, simulate
from grade_cli.phantoms.oct_cohort import CLASSES, Subject, cohort, otoscope_picture
from grade_cli.storage.cache import Arrays

SUBJECTS = 58  # as in the paper
SEEDS = (1, 2, 3)  # not the demo's


def describe(pixels: np.ndarray, clinic: Clinic | None = None) -> Arrays:
    modality = Oct()
    scan = modality.scan_of(
        Scan((pixels >> 8).astype(np.uint8), full_depth=pixels), WIDTH_UM, clinic or Clinic()
    )
    return Alines().describe(modality.view(scan, modality.find_tissue(scan), None), None)


def described(subject: Subject) -> Arrays:
    clinic = Clinic(subject.report, float(subject.omgrade or "nan"))
    if subject.redness is not None:
        clinic = replace(clinic, colours=colour_measures(otoscope_picture(subject.redness, subject.ear.seed)))
    return describe(simulate(subject.ear), clinic)


def fitted(learner: AlineVote, scans: list[Arrays], grades: list[str]) -> Arrays:
    labels = np.array([CLASSES.index(grade) for grade in grades])
    return learner.fit(Training(CLASSES, False, labels, np.arange(len(scans)), lambda each: [scans[each]], 0))


def predicted(learner: AlineVote, learnt: Arrays, scan: Arrays) -> str:
    return CLASSES[learner.probabilities(learnt, [scan]).argmax()]


def thickness() -> None:
    print("tilt  error of a scan's median: mean, worst   A-lines within 5%")
    for tilt in (0, 15, 30, 45):
        errors = []
        for seed, (sign, um, radius, signal) in enumerate(
            product((1, -1), (80, 100, 140), (8, -8), (26, 36))
        ):
            ear = Ear(seed, um, tilt_degrees=sign * tilt, radius_mm=radius, top_um=750, signal_db=signal)
            errors.append(describe(simulate(ear))["descriptors"][:, 0] / um - 1)
        medians = np.array([np.median(each) for each in errors])
        within = np.mean(np.abs(np.concatenate(errors)) <= 0.05)
        print(f"{tilt:4}  {medians.mean():+.1%}, {medians[np.abs(medians).argmax()]:+.1%}   {within:.1%}")


def accuracy() -> None:
    print(f"Leaving out one of {SUBJECTS} subjects at a time")
    for seed in SEEDS:
        subjects = cohort(SUBJECTS, seed)
        scans, grades = [described(each) for each in subjects], [each.grade for each in subjects]
        for features in ("all", "oct"):
            learner, right = AlineVote(features=features), 0
            for out in range(SUBJECTS):
                learnt = fitted(learner, scans[:out] + scans[out + 1 :], grades[:out] + grades[out + 1 :])
                right += predicted(learner, learnt, scans[out]) == grades[out]
            print(f"seed {seed}, features={features}: {right} right, {right / SUBJECTS:.3f}", flush=True)


def degraded() -> None:
    """Trained on sound scans, and tested on other subjects' worse ones."""
    learner, subjects, others = AlineVote(features="oct"), cohort(SUBJECTS, SEEDS[0]), cohort(60, SEEDS[1])
    learnt = fitted(learner, [described(each) for each in subjects], [each.grade for each in subjects])
    print("dB lost  resolution um  right  too mild  too severe  retake")
    for lost, resolution in [*product((0, 5, 10, 15, 20, 25), [2.4]), *product([0], (4.8, 9.6, 19.2, 38.4))]:
        steps = []
        for subject in others:
            ear = replace(subject.ear, signal_db=subject.ear.signal_db - lost, resolution_um=resolution)
            try:
                grade = predicted(learner, learnt, describe(simulate(ear)))
            except Ungradable:
                continue
            steps.append(np.sign(CLASSES.index(grade) - CLASSES.index(subject.grade)))
        counts = *map(steps.count, (0, -1, 1)), len(others) - len(steps)
        print(f"{lost:7}  {resolution:13}", *(f"{count:8}" for count in counts), flush=True)


def speed() -> None:
    """The peer does only the first steps, filtering and finding peaks, in the plain way: a line at a time."""

    def line_by_line(pixels: np.ndarray) -> None:
        for line in uniform_filter1d(median_filter(pixels.astype(np.float32), 2), 5, axis=1).T:
            find_peaks(line, height=otsu(line[None])[0], prominence=0, width=0)

    for subject in cohort(len(CLASSES)):
        pixels = simulate(subject.ear)
        ours, peer = (
            min(timeit.repeat(lambda work=work, pixels=pixels: work(pixels), number=1, repeat=7))
            for work in (describe, line_by_line)
        )
        print(f"{subject.grade}: {ours:.3f} s for 500 A-lines (target 0.1), {ours / peer:.2f} of the peer's")


if __name__ == "__main__":
    checks = {check.__name__: check for check in (thickness, accuracy, degraded, speed)}
    for name in sys.argv[1:] or checks:
        checks[name]()
