"""A methods paragraph that stays true for any recipe, since each part describes itself."""

import inspect
import platform
from dataclasses import asdict
from importlib import metadata
from typing import Any

import cv2

import vlfeat_ext
from grade_cli import __version__
from grade_cli.evaluation.intervals import RESAMPLES
from grade_cli.evaluation.study import Study
from grade_cli.messages import plural
from grade_cli.recipes.registry import part_name
from grade_cli.settings import spell


def methods(study: Study) -> str:
    summary, recipe, cohort = study.summary, study.outcome.recipe, study.outcome.cohort
    explained: set[type] = set()

    def told(role: str, part: Any) -> str:
        """A part's name, then in brackets its settings and, the first time, its own account of itself."""
        account = "" if type(part) in explained else (inspect.getdoc(part) or "").partition("\n\n")[0]
        explained.add(type(part))
        settings = ", ".join(f"{name}={spell(value)}" for name, value in asdict(part).items() if value != "")
        details = "; ".join(filter(None, [" ".join(account.split()).rstrip("."), settings]))
        return f"\u201c{part_name(role, part)}\u201d" + (f" [{details}]" if details else "")

    sentences = [f"Images were read as {told('modality', recipe.modality)}."]
    if summary["resampled"]:
        sentences.append("All were resampled to one pixel spacing.")
    elif recipe.modality.resamples:
        sentences.append("None was resampled, since the pixel spacing of some was unknown.")
    sentences.append(
        "Only the region in each image's mask was used."
        if summary["masks_used"]
        else "No region masks were used."
    )
    if summary["outlines"]:
        sentences.append(
            "Where an image had no mask, one was found by a classifier on the features of a pretrained "
            "DINOv2 network, fitted to the masks of training patients only. Images in which it found none "
            "were skipped."
        )
    for number, channel in enumerate(recipe.channels, 1):
        subject = f"Channel {number}" if len(recipe.channels) > 1 else "The description"
        places = f" at points from {told('detector', channel.detector)}" if channel.detector else ""
        sentences.append(
            f"{subject} was {told('descriptor', channel.descriptor.shareable())}{places}, "
            f"with the encoding {told('method', channel.method)}."
        )
    sentences += [
        f"The learner was {told('learner', recipe.learner)}.",
        f"The evaluation used {summary['design']}, and tested {plural(summary['n_images'], 'image')} of "
        f"{plural(summary['n_patients'], 'patient')}.",
        "Everything learnt was fitted to training images only, and no patient, study or repeated picture "
        "was on both sides of a split."
        if study.plan
        else "The model was tested as saved, and the shortcuts were cross-validated on the test images.",
    ]
    if unknown := sum(not who.known for who in cohort.identities):
        sentences.append(
            f"For {plural(unknown, 'image')} the patient was unknown, and was taken to be a new one."
        )
    repeated = "Measures are means over the repeats. " if len(study.outcome.folds) > 1 else ""
    sentences.append(
        f"{repeated}The 95% intervals come from {RESAMPLES:,} resamples of the tested patients, and leave "
        "out the variation between training sets."
    )
    return " ".join(sentences)


def versions() -> dict[str, str]:
    return {
        "grade-cli": f"{__version__} ({vlfeat_ext.instruction_set()} kernels)",
        "Python": platform.python_version(),
        "OpenCV": cv2.__version__,
        **{name: metadata.version(name) for name in ("numpy", "scipy", "scikit-learn", "pydicom")},
    }
