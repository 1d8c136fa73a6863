"""A study's figures as titled tables, which the terminal and the page both show."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from grade_cli.evaluation.intervals import Figure
from grade_cli.messages import plural

Summary = Mapping[str, Any]

SYNTHETIC = (
    "These images are synthetic. The scores show that the software runs, and say nothing of real patients."
)
LABELS = {
    "balanced_accuracy": "Balanced accuracy",
    "accuracy": "Accuracy",
    "map": "mAP",
    "auc": "AUC",
    "sensitivity": "Sensitivity (mean recall)",
    "specificity": "Specificity",
    "kappa": "Kappa",
    "linear_kappa": "Linear kappa",
    "quadratic_kappa": "Quadratic kappa",
    "mean_absolute_error": "Mean absolute error",
    "top_grade_sensitivity": "Grade {top} against the rest: sensitivity",
    "top_grade_specificity": "Grade {top} against the rest: specificity",
    "top_grade_auc": "Grade {top} against the rest: AUC",
}
_TRUST = {
    "declined": "Share declined",
    "answered_balanced_accuracy": "Balanced accuracy on the rest",
    "answered_accuracy": "Accuracy on the rest",
    "coverage": "Coverage of the plausible grades",
    "set_size": "Mean number of plausible grades",
    "calibration_error": "Calibration error",
}
_OTHERS = {
    "recall": "Recall",
    "precision": "Precision",
    "declined": "Declined",
    "answered_recall": "Recall on the rest",
    "coverage": "Coverage",
    "agreement": "Agreement",
}
_SHORTCUTS = {
    "site": "Site",
    "scanner": "Scanner",
    "pixel_size": "Pixel size",
    "outline": "Outline of the field",
    "together": "All shortcuts together",
}


@dataclass(frozen=True)
class TitledTable:
    title: str
    header: Sequence[object]
    rows: Sequence[Sequence[object]]
    note: str = ""


def spelt(figure: Figure, sign: str = "") -> str:
    """Such as `0.812 (0.760 to 0.855)`."""
    if figure["value"] is None:
        return "n/a"
    value, low, high = (f"{figure[each] or 0:{sign}z.3f}" for each in ("value", "low", "high"))
    return value if figure["low"] is None else f"{value} ({low} to {high})"


def headline(summary: Summary) -> str:
    design = summary["design"]
    left_out = {
        "n_excluded": "excluded",
        "n_skipped": "skipped",
        "n_unlabelled": "unlabelled",
        "n_untested": "not tested",
    }
    return (
        f"{design[0].upper()}{design[1:]}: {plural(summary['n_images'], 'image')} of "
        f"{plural(summary['n_patients'], 'patient')}"
        + "".join(f", {summary[key]} {word}" for key, word in left_out.items() if summary.get(key))
        + "."
    )


def measure_tables(summary: Summary) -> Iterator[TitledTable]:
    metrics, top = summary["metrics"], summary["classes"][-1]
    yield TitledTable(
        "Measures",
        ["Measure", "Value (95% interval)"],
        [[label.format(top=top), spelt(metrics[name])] for name, label in LABELS.items() if name in metrics],
        "From the best guess for every image that has tissue. Intervals come from resampling patients.",
    )
    yield _by_grade(summary, "By grade", ["recall", "precision", "auc"])
    if outlines := summary["outlines"]:
        yield _outline_table(outlines)


def _outline_table(outlines: Summary) -> TitledTable:
    rows: list[list[Any]] = [
        ["Overlap with your outlines (Dice)", outlines["n_outlined"], outlines["dice"]],
        ["Found where you outlined one", outlines["n_outlined"], outlines["found"]],
        ["None found where you marked none", outlines["n_without_placenta"], outlines["passed_over"]],
        *(
            [f"{LABELS[name]}, found outlines only", outlines["n_images"], outlines["metrics"][name]]
            for name in ("balanced_accuracy", "quadratic_kappa")
            if name in outlines["metrics"]
        ),
    ]
    return TitledTable(
        "Finding the placenta",
        ["Measure", "Images", "Value (95% interval)"],
        [[label, count, spelt(figure)] for label, count, figure in rows if count],
        "By a finder that never saw these patients. The other tables use your own mask wherever there is "
        "one; the score with found outlines only is the one that new images will get. An image in which no "
        "placenta is found is skipped.",
    )


def confusion_table(summary: Summary) -> TitledTable:
    classes, repeats = summary["classes"], len(summary["confusion_by_repeat"])
    return TitledTable(
        "Confusion matrix",
        ["true \\ predicted", *classes],
        [[name, *row] for name, row in zip(classes, summary["confusion"], strict=True)],
        f"The mean of {repeats} repeats, rounded to whole images." if repeats > 1 else "",
    )


def trust_tables(summary: Summary) -> Iterator[TitledTable]:
    yield TitledTable(
        "Trust in each answer",
        ["Measure", "Value (95% interval)"],
        [[label, spelt(summary["metrics"][name])] for name, label in _TRUST.items()],
        "Images unlike the training images are declined. The plausible grades should hold the true one "
        f"{summary['promised_coverage']:.0%} of the time. Probabilities assume that all grades are equally "
        "common, so the calibration error weights them equally.",
    )
    yield _by_grade(summary, "Trust by grade", ["declined", "answered_recall", "coverage"])


def context_tables(summary: Summary) -> Iterator[TitledTable]:
    """What the score should be read beside."""
    if "shortcuts" in summary:
        yield _rivals(summary)
    if readers := summary.get("readers"):
        pairs = [*readers["between_readers"], *readers["with_model"]]
        shown = ["agreement", "kappa", "quadratic_kappa"]
        shown = [name for name in shown if all(name in pair["metrics"] for pair in pairs)]
        yield TitledTable(
            "Agreement with readers",
            ["Between", "Images", *map(_label, shown)],
            [
                [
                    " and ".join([*pair["readers"], "the model"][:2]),
                    pair["n_images"],
                    *_cells(pair["metrics"], shown),
                ]
                for pair in pairs
            ],
            "The readers' agreement with each other is the fair yardstick for the model's with each.",
        )
    shown = ["balanced_accuracy", "accuracy", "auc"]
    for column, parts in summary.get("by", {}).items():
        yield TitledTable(
            f"By {column}",
            [column, "Images", "Patients", *map(_label, shown)],
            [
                [each["value"], each["n_images"], each["n_patients"], *_cells(each["metrics"], shown)]
                for each in parts
            ],
            ""
            if all(all(each["images_by_grade"]) for each in parts)
            else "Means cover only the grades that a row has.",
        )
    if points := summary.get("learning_curve"):
        yield TitledTable(
            "Learning curve",
            ["Training patients", "Balanced accuracy", "Gain from training on all"],
            [
                [f"{each['training_patients']:.0f}", spelt(each["balanced_accuracy"]), gain]
                for each, gain in zip(
                    points, [*(spelt(each["gain"], "+") for each in points[:-1]), ""], strict=True
                )
            ],
            "If the last doubling still gained, more labelling is likely to pay.",
        )


def comparison_table(comparison: Summary) -> TitledTable:
    return TitledTable(
        "Comparison",
        ["Recipe", "Balanced accuracy", "Difference", "mAP", "Difference", "Specificity"],
        [
            [
                each["name"],
                spelt(each["metrics"]["balanced_accuracy"]),
                spelt(each["difference"]["balanced_accuracy"], "+") if each["difference"] else "reference",
                spelt(each["metrics"]["map"] | {"low": None}),
                spelt(each["difference"]["map"], "+") if each["difference"] else "reference",
                spelt(each["metrics"]["specificity"] | {"low": None}),
            ]
            for each in comparison["recipes"]
        ],
        "Differences from the first recipe are paired, on the same images and folds, with 95% intervals. "
        "Sensitivity equals balanced accuracy. The best of many recipes scores a little high by chance.",
    )


def _rivals(summary: Summary) -> TitledTable:
    scores = [(_SHORTCUTS[name], score) for name, score in summary["shortcuts"].items()]
    scores += [(f"Column {name}", score) for name, score in summary["baselines"].items()]
    tested = sum(each["n_images"] > 0 for each in summary["per_grade"].values())
    masks = "Only the outlined regions were" if summary["masks_used"] else "No masks: all tissue was"
    return TitledTable(
        "Without the tissue",
        ["Grade guessed from", "Balanced accuracy", "The model's gain"],
        [
            [name, spelt(score["balanced_accuracy"]), spelt(score["gain"], "+")]
            if score
            else [name, "unknown or constant", ""]
            for name, score in scores
        ],
        f"Chance is {1 / tested:.3f}, and a gain is counted from no lower than that. A shortcut that scores "
        f"near the model may be what it has learnt. {masks} described.",
    )


def _by_grade(summary: Summary, title: str, shown: list[str]) -> TitledTable:
    rows = [[name, each["n_images"], *_cells(each, shown)] for name, each in summary["per_grade"].items()]
    return TitledTable(title, ["Grade", "Images", *map(_label, shown)], rows)


def _label(name: str) -> str:
    return (LABELS | _OTHERS)[name]


def _cells(figures: Mapping[str, Figure], names: list[str]) -> list[str]:
    return [spelt(figures[name]) for name in names]
