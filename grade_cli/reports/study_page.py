"""The page of `eval`, `compare` and `demo`. It gets mailed, so it names no patient or file unless asked."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from grade_cli.errors import GradeError
from grade_cli.evaluation.columns import read_levels
from grade_cli.evaluation.outcome import Outcome
from grade_cli.evaluation.study import Study, summarise_comparison
from grade_cli.features.outline import Outline
from grade_cli.inputs.manifest import Row, name_rows
from grade_cli.pipeline.run import Run
from grade_cli.reports import tables
from grade_cli.reports.contact_sheet import colour_thumbnail
from grade_cli.reports.page import write_page
from grade_cli.reports.tables import Summary, TitledTable
from grade_cli.reports.withholding import shown_value, without_identifiers
from grade_cli.storage.atomic import replacing

MISGRADED = 8
_FIGURE_NAME = re.compile(
    r"(\d+-)?(confusion|precision-recall|roc|calibration|learning-curve|differences)\.(svg|pdf)", re.I
)


@dataclass(frozen=True)
class Misgraded:
    name: str
    truth: str
    predicted: str
    confidence: float
    picture: bytes | None


def write_study_page(
    path: Path, studies: Mapping[str, Study], run: Run, *, identify: bool = False, demo: bool = False
) -> None:
    """Several studies are shown as a comparison, so they must come from one call of `compare`."""
    from grade_cli.reports.charts import comparison_chart, study_charts
    from grade_cli.reports.methods import methods, versions

    if not identify:
        studies = _without_file_names(studies)
    first = next(iter(studies.values()))
    comparison = summarise_comparison(studies) if len(studies) > 1 else None
    write_page(
        path,
        "study.html",
        generator="grade-cli demo" if demo else "grade-cli",
        synthetic=tables.SYNTHETIC if first.summary["synthetic"] else "",
        headline=tables.headline(first.summary),
        comparison=comparison and (tables.comparison_table(comparison), comparison_chart(comparison)),
        rows=_rows_table(first.summary),
        excluded=_excluded_table(first.outcome, identify=identify),
        cohort=_cohort_table(first.outcome, identify=identify),
        sections=[
            {
                "name": name,
                "summary": study.summary,
                "measures": list(tables.measure_tables(study.summary)),
                "trust": list(tables.trust_tables(study.summary)),
                "context": list(
                    tables.context_tables(study.summary if identify else without_identifiers(study.summary))
                ),
                "charts": study_charts(study),
                "misgraded": _misgraded(study.outcome, run, identify=identify),
                "methods": methods(study),
            }
            for name, study in studies.items()
        ],
        versions=versions(),
        identify=identify,
    )


def save_figures(folder: Path, studies: Mapping[str, Study]) -> None:
    """Each as SVG and as PDF. In a comparison, a recipe's figures begin with its place in the table."""
    from grade_cli.reports.charts import comparison_chart, study_charts

    several, synthetic = len(studies) > 1, next(iter(studies.values())).summary["synthetic"]
    charts = [("", comparison_chart(summarise_comparison(_without_file_names(studies))))] if several else []
    for number, study in enumerate(studies.values(), 1):
        charts += [(f"{number}-" if several else "", chart) for chart in study_charts(study)]
    for prefix, chart in charts:
        for kind in ("svg", "pdf"):
            with replacing(folder / f"{prefix}{chart.name}.{kind}") as file:
                file.write(chart.render(kind, synthetic=synthetic))


def earlier_figures(folder: Path) -> list[Path]:
    """The files that `save_figures` might replace."""
    return [path for path in sorted(folder.glob("*")) if _FIGURE_NAME.fullmatch(path.name)]


def _without_file_names(studies: Mapping[str, Study]) -> Mapping[str, Study]:
    """A recipe that was named by its file is shown without the folders, if that still tells them apart."""
    short = {
        Path(name).stem if name.lower().endswith(".toml") else name: each for name, each in studies.items()
    }
    return short if len(short) == len(studies) else studies


def _rows_table(summary: Summary) -> TitledTable:
    labels = {
        "n_rows": "In the manifest",
        "n_excluded": "Marked in the exclude column",
        "n_unlabelled": "Without a grade",
        "n_skipped": "Unreadable or ungradable",
        "n_untested": "Not on the test side",
        "n_images": "Tested",
    }
    return TitledTable(
        "Images in and out", ["Rows", "Number"], [[label, summary[key]] for key, label in labels.items()]
    )


def _excluded_table(outcome: Outcome, *, identify: bool) -> TitledTable:
    by_reason: dict[str, list[Row]] = defaultdict(list)
    for image in (*outcome.cohort.excluded, *outcome.skipped):
        reason = image.reason if image.status == "excluded" else image.anonymous_reason()
        by_reason[f"{image.status}: {reason}"].append(image.row)
    rows = [
        [reason, len(rows), ", ".join(map(_identified, rows)) if identify else name_rows(rows)]
        for reason, rows in by_reason.items()
    ]
    return TitledTable("Excluded", ["Reason", "Images", "Where"], rows)


def _cohort_table(outcome: Outcome, *, identify: bool) -> TitledTable:
    cohort, lost = outcome.cohort, {image.row.index for image in outcome.not_found}
    usable = np.array([image.row.index not in lost for image in cohort.images])

    def cells(images: np.ndarray) -> list[str]:
        within = images & usable
        chosen = [within & (cohort.labels == label) for label in range(len(cohort.classes))]
        return [f"{each.sum()} ({len(np.unique(cohort.patients[each]))})" for each in (*chosen, within)]

    sites = read_levels(cohort.images, "site")
    rows = []
    for index, name in enumerate(sites.names):
        within = sites.of_image == index
        patients = len(np.unique(cohort.patients[within]))
        rows.append([name if identify else shown_value("site", name, patients, index + 1), *cells(within)])
    return TitledTable(
        "By grade and site",
        ["Site", *(f"Grade {name}" if cohort.ordered else name for name in cohort.classes), "All"],
        [*([] if sites.blank.all() else rows), ["All", *cells(np.ones(len(cohort.images), bool))]],
        "Usable images, with patients in brackets. A patient may have visits of several grades.",
    )


def _misgraded(outcome: Outcome, run: Run, *, identify: bool) -> list[Misgraded]:
    cohort, probabilities = outcome.cohort, outcome.probabilities.mean(axis=0)
    chosen = outcome.worst_mistakes()[:MISGRADED]
    rows = [cohort.images[image].row for image in outcome.tested[chosen]]

    def draw(shown: tuple[Row, bytes]) -> bytes | None:
        row, bits = shown
        outlines = cohort.describer.preparation.use_masks or cohort.describer.preparation.finds
        opened = cohort.describer.open(row)
        found = Outline(bits) if any(bits) else None
        try:
            return colour_thumbnail(opened.seen_as(resample=opened.resample, use_mask=outlines, found=found))
        except GradeError:
            return None

    shown = [(row, bits.tobytes()) for row, bits in zip(rows, outcome.outlines[0, chosen], strict=True)]
    pictures = run.map(draw, shown, title="drawing", lost=lambda row, cause: None)
    return [
        Misgraded(
            _identified(row) if identify else row.where,
            cohort.classes[outcome.labels[place]],
            cohort.classes[probabilities[place].argmax()],
            float(probabilities[place].max()),
            picture,
        )
        for place, row, picture in zip(chosen, rows, pictures, strict=True)
    ]


def _identified(row: Row) -> str:
    return f"{row.where} ({', '.join(filter(None, [row.path.name, row.get('patient')]))})"
