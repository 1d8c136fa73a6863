"""What a finder learns from: the rows with a mask, and those marked as having no placenta."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from grade_cli.arrays import Flags, Floats, Indices
from grade_cli.errors import UsageError
from grade_cli.features.descriptors.surroundings import Surroundings
from grade_cli.features.network import needs_torch
from grade_cli.features.outline import SIDE, dice
from grade_cli.inputs.manifest import Row, name_rows, splits
from grade_cli.learning.bases import Images
from grade_cli.learning.finder import Example, find, fit_finder
from grade_cli.messages import plural
from grade_cli.pipeline.describe import Described, Describer, header_only, lost_row
from grade_cli.pipeline.finding import Outliner, sight
from grade_cli.pipeline.patients import Identity, IdRules, group, identify
from grade_cli.pipeline.run import Run
from grade_cli.recipes.recipe import Recipe
from grade_cli.storage.cache import Arrays, key_of
from grade_cli.storage.versions import code_version

MIN_MASKS = 5
MAX_OF_A_KIND = 300  # more outlines, or more images without a placenta, would teach no more


@dataclass(frozen=True)
class Lessons:
    """`images` are in an order set by their content. Those without an `outline` show no placenta."""

    sight: Describer
    images: list[Described]
    identities: list[Identity]
    trainable: Flags  # no row of the image's patient is marked `test`
    rules: IdRules
    skipped: list[Described]

    @classmethod
    def read(
        cls,
        rows: Sequence[Row],
        describer: Describer,
        rules: IdRules,
        run: Run,
        most: int | None = MAX_OF_A_KIND,
    ) -> "Lessons":
        """`rows` are all of a study. At `most` so many of each kind are read."""
        teaching = sorted(filter(teaches, rows), key=lambda row: key_of(row.path.name, row.frame))
        outlined = [row for row in teaching if not row.no_placenta][:most]
        empty = [replace(row, no_placenta=False) for row in teaching if row.no_placenta][:most]
        # An export may give every image a mask, which is blank where there is no placenta.
        both = describer.describe_all([row for row in empty if row.mask], run)
        if contradicted := [image.row for image in both if image.outline]:
            raise UsageError(
                f"a placenta is outlined in {name_rows(contradicted)}, though the placenta column says no. "
                "Empty the one cell or the other."
            )
        described = list(describer.describe_all(outlined + [replace(row, mask=None) for row in empty], run))
        usable = [image for image in described if image.status == "ok"]
        usable.sort(key=lambda image: (image.content_order, repr(image.outline)))
        tested = [row for row, side in zip(rows, splits(rows), strict=True) if side == "test"]
        everyone = usable + list(run.map(header_only, tested, title="reading headers", lost=lost_row))
        identities = identify(everyone, rules, a_cohort=False)
        own, of_tests = np.split(group(everyone, identities), [len(usable)])
        skipped = [image for image in described if image.status != "ok"]
        return cls(describer, usable, identities[: len(usable)], ~np.isin(own, of_tests), rules, skipped)

    @property
    def drawn(self) -> Flags:
        return np.array([image.outline is not None for image in self.images], bool)

    @property
    def patients(self) -> Indices:
        return group(self.images, self.identities)

    def key(self, allowed: Flags, seed: int) -> str:
        """Covers all that `learn` depends on."""
        chosen = [(self.images[index].keys, self.images[index].outline) for index in np.flatnonzero(allowed)]
        return key_of("finder", code_version("fitting"), chosen, self._patients_among(allowed).tolist(), seed)

    def learn(self, allowed: Flags, seed: int) -> Outliner:
        """From the `allowed` images, and no other."""
        if not (allowed & self.drawn).any():
            raise UsageError(
                "every mask is on the test side of some fold, so the placenta cannot be learnt there. "
                "Outline images of more patients, and with --hold-out, fill in that column for each."
            )

        place = np.where(self.drawn, np.cumsum(allowed & self.drawn), np.cumsum(allowed & ~self.drawn))
        allowed = allowed & (place <= MAX_OF_A_KIND)

        def example(index: int, patient: int) -> Example:
            image = self.images[index]
            cells = image.outline.cells if image.outline else np.zeros((SIDE, SIDE))
            return Example(self.sight.load(image, 0), cells.astype(np.float32), patient)

        def fit() -> Arrays:
            from threadpoolctl import threadpool_limits

            examples = list(
                map(example, np.flatnonzero(allowed).tolist(), self._patients_among(allowed).tolist())
            )
            with threadpool_limits(1):  # so that sums keep their order
                return fit_finder(examples, Images(0, lambda _: {}, seed), seed)

        return Outliner(self.sight, self.sight.cache.fetch(self.key(allowed, seed), fit))

    def marks(self, outliner: Outliner, tested: Flags) -> Floats:
        """For each `tested` image, its Dice, and 1 if an outline was found. The others have NaN."""
        marks = np.full((len(self.images), 2), np.nan)
        for index in np.flatnonzero(tested):
            image = self.images[index]
            found = find(outliner.learnt, self.sight.load(image, 0)).outline
            marks[index] = dice(found, image.outline.cells) if image.outline else np.nan, found.any()
        return marks

    def _patients_among(self, allowed: Flags) -> Indices:
        chosen = np.flatnonzero(allowed)
        return group([self.images[at] for at in chosen], [self.identities[at] for at in chosen])


def teaches(row: Row) -> bool:
    return not row.exclusion and bool(row.mask or row.no_placenta)


def count_masks(rows: Sequence[Row]) -> int:
    """Those that may be learnt from."""
    outlined = [row for row in rows if teaches(row) and not row.no_placenta]
    return sum(side != "test" for side in splits(outlined))


def too_few_masks(count: int) -> str:
    return (
        f"finding the placenta needs at least {MIN_MASKS} usable masks, and does well from about 20; "
        f"this study has {count}. Outline {plural(MIN_MASKS - count, 'more image')}, of different patients."
    )


def sight_for(recipe: Recipe, run: Run) -> Describer:
    """Through the recipe's backbone, if that is a DINOv2. Raises UsageError if there are no weights."""
    named = Surroundings(recipe.backbone) if recipe.backbone else Surroundings()
    return sight((Surroundings() if needs_torch(named.folder) else named).ready(), recipe.modality, run.cache)
