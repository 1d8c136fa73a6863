"""The labelled images of a manifest, described alike and grouped by patient."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from grade_cli.arrays import Indices
from grade_cli.errors import GradeError, UsageError
from grade_cli.inputs.manifest import Manifest, Row, name_rows, require_some_included, splits
from grade_cli.inputs.tables.grade_columns import no_grades
from grade_cli.inputs.tables.grades import Grades, read_grades
from grade_cli.learning.familiarity import odd_images
from grade_cli.learning.folds import groups_per_class
from grade_cli.messages import log, plural, some_of
from grade_cli.pipeline.describe import Described, Describer, Preparation
from grade_cli.pipeline.patients import UNDECLARED, Identity, IdRules, group, identify
from grade_cli.pipeline.row_image import Facts
from grade_cli.pipeline.run import Run
from grade_cli.recipes.recipe import Recipe


@dataclass(frozen=True)
class Labelled:
    """A manifest's graded rows, before any image is read."""

    name: str
    rows: list[Row]
    grades: Grades
    unlabelled: int
    excluded: list[Row]
    id_rules: IdRules

    @classmethod
    def of(cls, manifest: Manifest, column: str | None = None, id_rules: IdRules = UNDECLARED) -> "Labelled":
        require_some_included(manifest.rows, manifest.name)
        excluded = [row for row in manifest.rows if row.exclusion]
        rows = [row for row in manifest.rows if not row.exclusion]
        grades = read_grades(rows, column and manifest.column(column))
        graded = [row for row, value in zip(rows, grades.values, strict=True) if value]
        if not graded:
            raise no_grades(manifest, rows)
        grades = replace(grades, values=[value for value in grades.values if value])
        return cls(manifest.name, graded, grades, len(rows) - len(graded), excluded, id_rules)

    @property
    def labels(self) -> Indices:
        return np.array([self.grades.classes.index(value) for value in self.grades.values], np.intp)

    def for_training(self) -> "Labelled":
        """Without the rows that are marked `test`."""
        kept = [split != "test" for split in splits(self.rows)]
        if not any(kept):
            raise UsageError(f"every graded row of {self.name} has split=test. Mark some as train.")
        if not all(kept):
            log.warning(f"Leaving out {plural(kept.count(False), 'row')} with split=test.")
        return self.only(kept)

    def for_recipe(self, recipe: Recipe) -> "Labelled":
        return replace(self, grades=recipe.learner.task(self.grades))

    def only(self, keep: Sequence[bool]) -> "Labelled":
        chosen = np.flatnonzero(keep)
        grades = replace(self.grades, values=[self.grades.values[index] for index in chosen])
        return replace(self, rows=[self.rows[index] for index in chosen], grades=grades)


@dataclass(frozen=True)
class Cohort:
    """`images` are in an order set by their content, so that sorting the manifest changes no result."""

    describer: Describer
    classes: tuple[str, ...]
    ordered: bool
    images: list[Described]
    labels: Indices  # into `classes`
    identities: list[Identity]
    skipped: list[Described]  # graded rows that are `error` or `ungradable`
    excluded: list[Described]  # by the user

    @cached_property
    def patients(self) -> Indices:
        """A number for each image's patient. No fold may divide one."""
        return group(self.images, self.identities)

    @cached_property
    def splits(self) -> np.ndarray:
        return np.array(splits([image.row for image in self.images]))

    @property
    def facts(self) -> list[Facts]:
        return [image.facts for image in self.images if image.facts]

    def rows(self, chosen: np.ndarray) -> list[Row]:
        """The rows that a boolean array selects."""
        return [self.images[index].row for index in np.flatnonzero(chosen)]

    @property
    def manifest_order(self) -> Indices:
        """The indices of the images, as the manifest lists them."""
        return np.argsort([image.row.index for image in self.images])

    def require_patients(
        self, least: int, purpose: str, among: Indices | slice = slice(None), of: Sequence[str] = ()
    ) -> None:
        if len(self.classes) < 2:
            raise UsageError(f"every graded row is {self.classes[0]}; {purpose} needs at least two grades.")
        thin = thin_grades(self.classes, self.labels[among], self.patients[among], least)
        refuse_thin({name: count for name, count in thin.items() if name in (of or thin)}, least, purpose)

    def warn_of_odd_images(self) -> None:
        odd = odd_images(np.array([image.profile for image in self.images]), self.patients)
        if odd.any():
            log.warning(
                f"The images of {name_rows(self.rows(odd))} look unlike the rest. Look at them with "
                "`check --report`, and mark any that do not belong in the exclude column."
            )

    def refuse_leak(self, test: np.ndarray, what: str) -> None:
        """Raises UsageError if a patient or a picture is both in and out of the boolean array `test`."""
        both = np.isin(self.patients, np.intersect1d(self.patients[test], self.patients[~test]))
        if both.any():
            raise UsageError(
                f"{what} leaks: a patient, study or picture is on both sides. Testing: "
                f"{name_rows(self.rows(both & test))}. Training: {name_rows(self.rows(both & ~test))}. "
                "Move each patient wholly to one side or, if two people share an id, tell their ids apart."
            )


def thin_grades(classes: Sequence[str], labels: Indices, patients: Indices, least: int) -> dict[str, int]:
    """The number of patients in each grade that has under `least`."""
    counts = groups_per_class(labels, patients, len(classes)).tolist()
    return {name: count for name, count in zip(classes, counts, strict=True) if count < least}


def refuse_thin(thin: Mapping[str, int], least: int, purpose: str) -> None:
    if thin:
        counts = some_of([f"grade {name} has {plural(count, 'patient')}" for name, count in thin.items()], 8)
        raise UsageError(
            f"too few patients with usable images: {counts}, and {purpose} needs {least} of every grade. "
            "Add patients, or merge or blank the rare grades."
        )


def are_few(lacking: int, total: int) -> bool:
    """Whether rows that lack a spacing or a mask are left out, rather than all others going without."""
    return lacking <= total / 4


def describe_alike(rows: Sequence[Row], recipe: Recipe, run: Run) -> tuple[Describer, list[Described]]:
    """Describes rows to learn from. Masks and resampling apply to all or to none, or they would be a cue.

    Only the usable training rows decide that. A row that lacks what they use is an error, as it would be for
    the saved model.
    """
    trained = [split != "test" for split in splits(rows)]
    deciding = trained if any(trained) else [True] * len(rows)
    any_mask = any(row.mask and not row.exclusion for row in compress(rows, deciding))
    hoped = Preparation(recipe.modality.resamples, any_mask, headers=True)
    describer = Describer(recipe.modality, recipe.channels, run.cache, hoped)
    described = list(describer.describe_all(rows, run))
    usable = [image for image in compress(described, deciding) if image.status == "ok"]
    unmasked = [image.row for image in usable if not image.row.mask]
    unspaced = [image.row for image in usable if not image.spaced]
    use_masks = any_mask and are_few(len(unmasked), len(usable))
    resample = hoped.resample and are_few(len(unspaced), len(usable))
    if any_mask and not use_masks:
        log.warning(f"Using no masks, since there is none for {name_rows(unmasked)}.")
    if hoped.resample and not resample and len(unspaced) < len(usable):
        log.warning(
            f"Resampling no image, since the pixel spacing of {name_rows(unspaced)} is unknown. "
            "Give it in a pixel_mm column."
        )
    alike = replace(describer, preparation=Preparation(resample, use_masks, strict=True, headers=True))

    def is_unlike(image: Described) -> bool:
        masked, resampled = any_mask and bool(image.row.mask), hoped.resample and image.spaced
        return (masked, resampled) != (use_masks, resample)

    again = [index for index, image in enumerate(described) if usable and is_unlike(image)]
    for index, image in zip(again, alike.describe_all([rows[index] for index in again], run), strict=True):
        described[index] = image
    return alike, described


def gather(labelled: Labelled, recipe: Recipe, run: Run) -> Cohort:
    return assemble(labelled.for_recipe(recipe), *describe_alike(labelled.rows, recipe, run))


def assemble(
    labelled: Labelled, describer: Describer, described: Sequence[Described], *, a_cohort: bool = True
) -> Cohort:
    grades = labelled.grades
    skipped = [image for image in described if image.status != "ok"]
    for image in skipped:
        log.warning(image.complaint())
    usable = [pair for pair in zip(described, grades.values, strict=True) if pair[0].status == "ok"]
    if not usable:
        raise GradeError(f"no graded image of {labelled.name} can be used; see the rows above.")
    identities = identify([image for image, _ in usable], labelled.id_rules, a_cohort=a_cohort)
    order = sorted(range(len(usable)), key=lambda index: (usable[index][0].content_order, usable[index][1]))
    return Cohort(
        describer,
        grades.classes,
        grades.ordered,
        images=[usable[index][0] for index in order],
        labels=np.array([grades.classes.index(usable[index][1]) for index in order]),
        identities=[identities[index] for index in order],
        skipped=skipped,
        excluded=list(map(Described.excluded, labelled.excluded)),
    )
