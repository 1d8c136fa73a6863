"""The half that learns nothing: a row to its descriptions, through the cache."""

import inspect
import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Literal, get_args

import cv2
import numpy as np

import vlfeat_ext
from grade_cli.errors import GradeError, RowError, Ungradable
from grade_cli.features.view import Floats, Modality, View
from grade_cli.inputs.files import decoder_versions
from grade_cli.inputs.libraries import installed
from grade_cli.inputs.manifest import Row
from grade_cli.inputs.scan import Header, Scan
from grade_cli.pipeline.in_memory import ArrayRow
from grade_cli.pipeline.recipe import Channel
from grade_cli.pipeline.run import Run
from grade_cli.pipeline.source import Facts, Source
from grade_cli.storage.cache import Arrays, Cache, code_digest, file_digest, key_of

Status = Literal["ok", "ungradable", "error", "excluded"]  # from best to worst
STATUSES: tuple[Status, ...] = get_args(Status)
MIN_DESCRIPTORS = 10


@dataclass(frozen=True)
class Described:
    row: Row
    status: Status = "ok"
    reason: str = ""
    facts: Facts | None = None
    header: Header = field(default_factory=Header)
    file_digest: str = ""
    keys: tuple[str, ...] = ()  # of each channel's description in the cache
    counts: tuple[int, ...] = ()  # of each channel's descriptors
    profile: Floats = field(default_factory=lambda: np.empty(0, np.float32))

    @classmethod
    def excluded(cls, row: Row) -> "Described":
        return cls(row, "excluded", row.exclusion)

    @property
    def content_order(self) -> tuple[str, str, float]:
        """Sorts by tissue alone, so that neither the manifest's order nor a banner steers a random choice."""
        assert self.facts is not None
        return self.facts.tissue_digest, self.facts.region_digest, self.facts.pixel_mm or 0

    @property
    def spaced(self) -> bool:
        return bool(self.facts and self.facts.pixel_mm)

    def failed(self, failure: Ungradable | RowError) -> "Described":
        status: Status = "ungradable" if isinstance(failure, Ungradable) else "error"
        return replace(self, status=status, reason=str(failure))

    def anonymous_reason(self) -> str:
        """For pages that get mailed: files and folders are often named after patients."""
        reason = self.reason
        in_cells = [Path(cell) for cell in self.row.cells.values() if Path(cell).is_absolute()]
        for path in filter(None, (self.row.path, self.row.mask, *in_cells)):
            for name, stand_in in ((path, "the file"), (path.parent, "its folder"), (path.name, "the file")):
                reason = re.sub(rf"(?<!\w){re.escape(str(name))}(?!\w)", stand_in, reason) if name else reason
        return reason

    def complaint(self) -> str:
        return f"{self.row.where}: {self.row.path}: {self.status}: {self.reason}"


@dataclass(frozen=True)
class Describer:
    modality: Modality
    channels: tuple[Channel, ...]
    cache: Cache
    resample: bool = True  # those rows whose spacing is known
    use_masks: bool = True  # of those rows that have one
    headers: bool = False  # also read whose image it is
    strict: bool = False  # a row that lacks the spacing or the mask to be used is an error

    def describe_all(self, rows: Iterable[Row], run: Run) -> Iterator[Described]:
        return run.map(self.describe, rows, title="describing", lost=lost_row)

    def source(self, row: Row) -> Source:
        return Source(
            row if self.use_masks else replace(row, mask=None), self.modality, resample=self.resample
        )

    def describe(self, row: Row, source: Source | None = None) -> Described:
        """Never raises for a fault of the row: that becomes its status."""
        if row.exclusion:
            return Described.excluded(row)
        done = Described(row)
        source = source or self.source(row)
        try:
            if row.problem:
                raise RowError(row.problem)
            done = replace(done, file_digest=source.image_digest())
            key = key_of(self._code, self.modality, done.file_digest, source.other_inputs())
            facts = self._facts(key, source)
            done = replace(done, facts=facts, header=source.header() if self.headers else done.header)
            if facts.refusal:
                raise Ungradable(facts.refusal)
            if self.strict:
                self._require_likeness(row, facts)
            resampled = self.resample and facts.pixel_mm is not None
            key = key_of(key, resampled)
            kept = self.cache.fetch(key, lambda: {"profile": self.modality.profile(source.view)})
            keys = tuple(key_of(key, channel) for channel in self._channel_keys)
            done = replace(done, keys=keys, profile=kept["profile"])
            counts = tuple(len(self._fetch(done, index, source)["descriptors"]) for index in range(len(keys)))
            self._require_texture(counts)
            return replace(done, counts=counts)
        except (Ungradable, RowError) as failure:
            return done.failed(failure)
        except MemoryError:
            return lost_row(row, "ran out of memory")

    def load(self, image: Described, channel: int) -> Arrays:
        """A description made earlier, or made again if the cache has lost it."""
        description = self.cache.get(image.keys[channel])
        if description is None:
            source = self.source(image.row)
            if self.describe(image.row, source).keys != image.keys:
                raise GradeError(f"{image.row.path} changed during the run. Run the command again.")
            description = self._fetch(image, channel, source)
        return description

    def load_all(self, image: Described) -> list[Arrays]:
        return [self.load(image, channel) for channel in range(len(self.channels))]

    def _require_likeness(self, row: Row, facts: Facts) -> None:
        if self.resample and facts.pixel_mm is None:
            raise RowError(
                "the model works at a fixed scale, and this image's pixel spacing is unknown; "
                "give it in a pixel_mm column, or train with --set pixel_mm=0"
            )
        if self.use_masks and row.mask is None:
            raise RowError(
                "the model works on masked regions, and this row has no mask; "
                "give one in a mask column, or train without that column"
            )

    def _require_texture(self, counts: tuple[int, ...]) -> None:
        """One channel is enough: a small region has few corners, but a grid still covers it."""
        local = [count for count, each in zip(counts, self.channels, strict=True) if each.descriptor.is_local]
        if local and max(local) < MIN_DESCRIPTORS:
            raise Ungradable(
                f"too little texture: {max(local)} descriptors, and grading needs {MIN_DESCRIPTORS}"
            )

    def _fetch(self, image: Described, index: int, source: Source) -> Arrays:
        channel = self.channels[index]
        return self.cache.fetch(
            image.keys[index], lambda: channel.descriptor.describe(source.view, channel.detector)
        )

    def _facts(self, key: str, source: Source) -> Facts:
        if record := self.cache.get_record(key):
            return Facts(**record)
        facts = source.facts()
        self.cache.put_record(key, asdict(facts))
        return facts

    @cached_property
    def _channel_keys(self) -> list[str]:
        pairs = ((each.detector, each.descriptor) for each in self.channels)
        return [
            key_of(detector, part, code_version(type(part)), *map(installed, part.libraries))
            for detector, part in pairs
        ]

    @cached_property
    def _code(self) -> str:
        return key_of(
            code_version(Scan, View, type(self.modality)),
            [file_digest(Path(inspect.getfile(each))) for each in (Source, Describer, ArrayRow)],
            decoder_versions(),
            cv2.__version__,
        )


@cache
def code_version(*classes: type) -> str:
    """Covers the packages of `classes` and the kernels, whose rounding depends on the instruction set."""
    folders = {Path(inspect.getfile(each)).parent for each in (*classes, vlfeat_ext.Mixture)}
    return key_of(sorted(map(code_digest, folders)), vlfeat_ext.instruction_set(), np.__version__)


def lost_row(row: Row, cause: str) -> Described:
    return Described(row, "error", f"reading it {cause}; the file may be damaged, so export it again")
