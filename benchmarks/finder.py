"""How well is an organ found from a few outlines? `python -m benchmarks.finder ../shared/data`

Dice is measured at the image's own size, and an organ that is missed counts as 0. Each figure is the mean of
five draws of the examples, on other patients. The third of the patients on which nothing was tuned is
reported apart. The outlines of `placenta/` are model-labelled and rough.
"""

import argparse
import csv
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

from grade_cli.arrays import Mask
from grade_cli.features.descriptors.surroundings import Surroundings
from grade_cli.features.outline import SIDE
from grade_cli.features.ultrasound import Ultrasound
from grade_cli.inputs.files import read_scan
from grade_cli.inputs.mask_files import read_mask
from grade_cli.inputs.pictures.records import Scan
from grade_cli.learning.bases import Images
from grade_cli.learning.finder import Example, Found, find, fit_finder
from grade_cli.phantoms import cohort, placenta
from grade_cli.storage.cache import Cache, key_of

DRAWS = 5


@dataclass(frozen=True, eq=False)
class Case:
    example: Example
    truth: Mask  # within the view's box, at the image's own size
    area: int  # of the truth, with what lies outside the box
    grade: int

    @property
    def patient(self) -> int:
        return self.example.patient

    def dice(self, found: Found) -> float:
        outline = cv2.resize(found.outline.astype(np.float32), self.truth.shape[::-1]) >= 0.5
        return float(2 * (outline & self.truth).sum() / (outline.sum() + self.area))


Results = list[tuple[Case, Found]]


def case_of(scan: Scan, truth: Mask, patient: str, cache: Cache, grade: int = 0) -> Case:
    modality, descriptor = Ultrasound(), Surroundings()
    view = modality.view(scan, modality.find_tissue(scan), None)
    key = key_of(descriptor, zlib.crc32(view.grey.tobytes()), view.box)
    left, top, width, height = view.box
    boxed = truth[top : top + height, left : left + width]
    outline = cv2.resize(boxed.astype(np.float32), (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    description = cache.fetch(key, lambda: descriptor.describe(view, None))
    example = Example(description, np.asarray(outline, np.float32), zlib.crc32(patient.encode()))
    return Case(example, boxed, int(truth.sum()), grade)


def real_cases(folder: Path, cache: Cache) -> Iterator[Case]:
    with (folder / "manifest.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            scan = read_scan(folder / row["path"], None)
            shape = scan.grey.shape[0], scan.grey.shape[1]
            truth = read_mask(folder / row["mask"], shape) if row.get("mask") else np.zeros(shape, bool)
            yield case_of(scan, truth, row["patient"], cache)


def phantom_cases(cache: Cache) -> Iterator[Case]:
    for view in cohort.cohort(patients=150, views=1, seed=1):
        drawn = placenta.simulate(view)
        yield case_of(
            Scan(drawn.image, pixel_mm=drawn.pixel_mm), drawn.placenta, view.patient, cache, view.grade
        )


def tested(examples: list[Case], unoutlined: list[Case], tests: list[Case], seed: int) -> Results:
    others = Images(len(unoutlined), lambda index: unoutlined[index].example.description, seed)
    finder = fit_finder([case.example for case in examples], others, seed)
    return [(case, find(finder, case.example.description)) for case in tests]


def shuffled(cases: list[Case], seed: int) -> list[Case]:
    return sorted(cases, key=lambda case: key_of(seed, case.patient))


def from_few(cases: list[Case], outlines: int, negatives: int, seed: int) -> Results:
    """Each half of the other patients is tested with the other half as the unoutlined images."""
    cases = shuffled(cases, seed)
    examples = [case for case in cases if case.area][:outlines]
    examples += [case for case in cases if not case.area][:negatives]
    others = list(dict.fromkeys(case.patient for case in cases))
    others = [patient for patient in others if all(patient != case.patient for case in examples)]
    first, second = ([case for case in cases if case.patient in others[half::2]] for half in (0, 1))
    return tested(examples, first, second, seed) + tested(examples, second, first, seed)


def from_all(cases: list[Case], seed: int) -> Results:
    """Five folds by patient."""
    patients = list(dict.fromkeys(case.patient for case in shuffled(cases, seed)))
    results = []
    for fold in range(5):
        tests = [case for case in cases if case.patient in patients[fold::5]]
        results += tested([case for case in cases if case not in tests], [], tests, seed)
    return results


def figures(results: Results) -> dict[str, float]:
    present = [(case, found) for case, found in results if case.area]
    outlined = [(found.certainty, case.dice(found)) for case, found in present if found.outline.any()]
    row = {
        "Dice": np.mean([case.dice(found) for case, found in present]),
        "where found": np.mean([overlap for _, overlap in outlined]),
        "certainty's rho": spearmanr(outlined).statistic,
        "found": len(outlined) / len(present),
    }
    if calcified := [found.outline.any() for case, found in present if case.grade == 3]:
        row["grade 3 found"] = np.mean(calcified)
    if absent := [not found.outline.any() for case, found in results if not case.area]:
        row["passed over"] = np.mean(absent)
        row["AUC"] = roc_auc_score(
            *zip(*((case.area > 0, found.probability) for case, found in results), strict=True)
        )
    return row


def report(title: str, draws: list[Results]) -> None:
    print(title)
    for part, remainders in (("all", (0, 1, 2)), ("set aside", (0,))):
        rows = [figures([each for each in draw if each[0].patient % 3 in remainders]) for draw in draws]
        means = (f"{name} {np.mean([row[name] for row in rows if name in row]):.3f}" for name in rows[0])
        print(f"  {part:10}", ", ".join(means), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cache", type=Path, default=Path(".grade-cache"))
    arguments = parser.parse_args()
    cache, seeds = Cache(arguments.cache), range(DRAWS)

    placentas = list(real_cases(arguments.data / "placenta", cache))
    for outlines, negatives in ((20, 10), (20, 0), (5, 0)):
        draws = [from_few(placentas, outlines, negatives, seed) for seed in seeds]
        report(f"placenta/ (model-labelled), {outlines} outlines and {negatives} negatives", draws)
    report("placenta/ (model-labelled), all outlines", [from_all(placentas, seed) for seed in seeds])

    livers = list(real_cases(arguments.data / "liver", cache))
    report("liver/, 20 outlines", [from_few(livers, 20, 0, seed) for seed in seeds])

    mixed = [*phantom_cases(cache), *real_cases(arguments.data / "hc18", cache)]
    for negatives in (10, 0):
        draws = [from_few(mixed, 20, negatives, seed) for seed in seeds]
        report(f"phantoms among the heads of hc18/, 20 outlines and {negatives} negatives", draws)


if __name__ == "__main__":
    main()
