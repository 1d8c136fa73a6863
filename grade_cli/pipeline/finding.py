"""A finder at work: it gives an outline to each image that the user has not outlined."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from grade_cli.errors import Ungradable
from grade_cli.features.descriptors.surroundings import Surroundings
from grade_cli.features.outline import Outline
from grade_cli.features.view import Modality
from grade_cli.inputs.manifest import Row
from grade_cli.learning.finder import Found, find
from grade_cli.learning.whole_image import Unencoded
from grade_cli.pipeline.describe import Described, Describer, Preparation
from grade_cli.pipeline.row_image import RowImage
from grade_cli.recipes.recipe import Channel
from grade_cli.storage.cache import Arrays, Cache

NOT_FOUND = "no placenta was found, or too little of one; if one is in view, outline it in the mask column"


@dataclass(frozen=True)
class Finder:
    surroundings: Surroundings  # how it sees an image
    learnt: Arrays

    def at_work(self, modality: Modality, cache: Cache) -> "Outliner":
        """Raises UsageError if its network's weights cannot be had."""
        return Outliner(sight(self.surroundings.ready(), modality, cache), self.learnt)


def sight(surroundings: Surroundings, modality: Modality, cache: Cache) -> Describer:
    """Describes the whole field for a finder, and reads a row's own mask as an `Outline` beside it."""
    preparation = Preparation(resample=False, use_masks=False, headers=True, finds=True)
    return Describer(modality, (Channel(None, surroundings, Unencoded()),), cache, preparation)


@dataclass(frozen=True)
class Outliner:
    sight: Describer
    learnt: Arrays

    @cached_property
    def finder(self) -> Finder:
        surroundings = self.sight.channels[0].descriptor
        assert isinstance(surroundings, Surroundings)
        return Finder(surroundings, self.learnt)

    def look(self, opened: RowImage) -> tuple[Described, Found | None]:
        """There is an answer exactly when the image is `ok`."""
        image, descriptions = self.sight.describe(opened.seen_as(resample=False, use_mask=False))
        return image, find(self.learnt, descriptions[0]) if descriptions else None


def describe_outlined(
    describer: Describer, outliner: Outliner | None, row: Row, *, own_mask: bool = True
) -> tuple[RowImage, Described, Sequence[Arrays]]:
    """Within the row's own mask if it has one, and otherwise within the outline that is found."""
    opened = describer.open(row)
    if outliner and not (row.mask and own_mask):
        image, found = outliner.look(opened)
        image = replace(image, outline=None)
        if found is None:
            return opened, image, []
        if not found.outline.any():
            return opened, image.failed(Ungradable(NOT_FOUND)), []
        outline = Outline.of(found.outline)
        opened = opened.seen_as(resample=opened.resample, use_mask=opened.use_mask, found=outline)
    return opened, *describer.describe(opened)
