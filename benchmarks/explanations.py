"""Whether `explain` points at the evidence, on images that the model never saw.

python -m benchmarks.explanations [--recipe LINE] [--cache DIR]
"""

import argparse
import tempfile
from pathlib import Path

import cv2
import numpy as np

from grade_cli.arrays import Floats, Mask
from grade_cli.demo.placentas import write_placentas
from grade_cli.explaining.attribution import class_weights
from grade_cli.explaining.evidence import channel_shares, explain
from grade_cli.features.view import View
from grade_cli.inputs.manifest import Row, read_manifest
from grade_cli.phantoms.cohort import cohort
from grade_cli.phantoms.dicom import dicom_bytes
from grade_cli.phantoms.placenta import simulate
from grade_cli.pipeline.choice import Choice
from grade_cli.pipeline.cohort import Labelled
from grade_cli.pipeline.fitted import Fitted, encode
from grade_cli.pipeline.run import Run
from grade_cli.pipeline.train import train
from grade_cli.recipes.recipe import Recipe
from grade_cli.storage.cache import Arrays, Cache

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def enrichment(view: View, heat: Floats, truth: Mask) -> float:
    """The share of `truth`, a map of the scan, in the hottest tenth of the tissue, over a tenth."""
    left, top, width, height = view.box
    inside = truth[top : top + height, left : left + width].astype(np.float32)
    amounts = cv2.resize(inside, heat.shape[::-1], interpolation=cv2.INTER_LINEAR)[view.field]
    hottest = heat[view.field] > np.quantile(heat[view.field], 0.9)
    return float(amounts[hottest].mean() / amounts.mean())


def score_drops(fitted: Fitted, descriptions: list[Arrays], seed: int) -> tuple[float, float]:
    """How far the predicted class's score falls without a tenth of the descriptors: the hottest, and any."""

    def encoded(kept: dict[int, np.ndarray]) -> list[Arrays]:
        fewer = [
            {name: array[kept.get(index, slice(None))] for name, array in description.items()}
            for index, description in enumerate(descriptions)
        ]
        return encode(fitted.recipe, fitted.codebooks, fewer)

    target = int(fitted.recipe.learner.probabilities(fitted.learner, encoded({})).argmax())

    def score(kept: dict[int, np.ndarray]) -> float:
        return sum(
            class_weights(fitted.learner, index, target) @ encoding["vector"]
            for index, encoding in enumerate(encoded(kept))
        )

    random = np.random.default_rng(seed)
    shares = channel_shares(fitted, descriptions, target)
    coolest = {index: np.argsort(-each)[len(each) // 10 :] for index, each in shares.items()}
    any_others = {index: random.permutation(len(each))[len(each) // 10 :] for index, each in shares.items()}
    return score({}) - score(coolest), score({}) - score(any_others)


def on_phantoms(recipe: Recipe, run: Run, folder: Path, seed: int) -> None:
    write_placentas(folder / "phantoms.csv", 60, 0, run)
    model, _ = train(Labelled.of(read_manifest(str(folder / "phantoms.csv"))), recipe, run)
    describer = model.describer(run.cache)
    found: dict[int, list[list[float]]] = {2: [], 3: []}
    for view in cohort(patients=200, views=1, seed=seed):
        if view.grade in found and (phantom := simulate(view)).calcifications.any():
            row = Row(view.name, folder / view.name, {})
            row.path.write_bytes(dicom_bytes(view, phantom))
            source = describer.open(row)
            image, descriptions = describer.describe(source)
            predicted = int(model.fitted.judge(image, descriptions).probabilities.argmax())
            heats = [explain(model, descriptions, source.view, each, "").heat for each in (predicted, 0)]
            found[view.grade].append(
                [enrichment(source.view, heat, phantom.calcifications) for heat in heats]
            )
    for grade, pairs in found.items():
        ratios, controls = np.transpose(pairs)
        print(
            f"phantoms of grade {grade}: the hottest tenth holds {ratios.mean():.2f} times its share of the "
            f"calcifications (3 or more in {(ratios >= 3).sum()} of {len(ratios)}); "
            f"in the map for grade 0, {controls.mean():.2f}"
        )


def on_real_images(name: str, recipe: Recipe, run: Run) -> None:
    labelled = Labelled.of(read_manifest(str(DATA / name / "manifest.csv")))
    patients = sorted({row.get("patient") for row in labelled.rows})
    held_out = set(patients[::4])
    test = [row.get("patient") in held_out for row in labelled.rows]
    model, _ = train(labelled.only([not each for each in test]), recipe, run)
    describer = model.describer(run.cache)
    images = [each for each in describer.describe_all(labelled.only(test).rows, run) if each.status == "ok"]
    hottest, random = np.transpose(
        [score_drops(model.fitted, describer.load_all(image), seed) for seed, image in enumerate(images)]
    )
    print(
        f"{name}: the score falls by {hottest.mean():.2f} without the hottest tenth of the descriptors, "
        f"and {random.mean():.2f} without any tenth; by more in {(hottest > random).sum()} of {len(images)}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--recipe", default="default")
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--seed", type=int, default=2, help="of the held-out phantoms; 0 is trained on")
    options = parser.parse_args()
    recipe = Choice(options.recipe, {}).alone()
    with tempfile.TemporaryDirectory() as folder:
        run = Run(Cache(options.cache or Path(folder)), options.jobs)
        on_phantoms(recipe, run, Path(folder), options.seed)
        for name in ("hc18", "breast") if DATA.is_dir() else ():
            on_real_images(name, recipe, run)


if __name__ == "__main__":
    main()
