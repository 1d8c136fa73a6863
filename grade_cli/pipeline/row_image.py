"""One row's pixels, tissue and view, and the facts about them that are worth keeping."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from grade_cli.errors import RowError, Ungradable
from grade_cli.features.fingerprint import fingerprint
from grade_cli.features.outline import Box, Outline, cells_of
from grade_cli.features.tissue import Tissue
from grade_cli.features.view import Modality, View
from grade_cli.inputs.files import read_header
from grade_cli.inputs.manifest import Row
from grade_cli.inputs.mask_files import outline_digest, read_outline
from grade_cli.inputs.outlines.target import Target
from grade_cli.inputs.pictures.records import Header, Scan
from grade_cli.pipeline.in_memory import ArrayRow, array_digest
from grade_cli.storage.cache import file_digest

SHAPE_SIDE = 8
_CHANGED = "the file changed while it was being read; run the command again"


@dataclass(frozen=True)
class Facts:
    """What reading and masking found. It is cached, so it holds no identifier."""

    width: int
    height: int
    frames: int
    pixel_mm: float | None
    pixel_digest: str
    frame: int = 1  # the one that was read
    refusal: str = ""  # why there is no tissue; the fields below are then empty
    tissue_digest: str = ""  # the same for copies that differ only in their burned-in text
    fingerprint: str = ""  # in hex; nearly the same for copies that were compressed or resized
    region_digest: str = ""  # of the user's mask
    tissue_fraction: float = 0.0
    field_shape: list[int] = field(default_factory=list)  # shrunk to SHAPE_SIDE squared


class RowImage:
    """One row's pixels, read and masked only if they are asked for."""

    def __init__(
        self,
        row: Row,
        modality: Modality,
        *,
        resample: bool,
        use_mask: bool = True,
        found: Outline | None = None,
        reader: "RowImage | None" = None,
    ) -> None:
        """A `found` outline stands in for the row's own mask. `reader` shares its scan and tissue."""
        self.row, self.modality, self.resample = modality.located(row), modality, resample
        self.use_mask, self.found, self._reader = use_mask, found, reader
        own_mask = use_mask and not found
        self.given_scan = row.scan if isinstance(row, ArrayRow) else None
        self.given_region = row.region if isinstance(row, ArrayRow) and own_mask else None
        self.mask_file = row.mask if own_mask else None
        # Each file's stamp, from just before its digest.
        self._digested: dict[Path, object] = reader._digested if reader else {}

    def seen_as(self, *, resample: bool, use_mask: bool, found: Outline | None = None) -> "RowImage":
        """The same pixels, which are not read again."""
        return RowImage(
            self.row, self.modality, resample=resample, use_mask=use_mask, found=found, reader=self
        )

    @cached_property
    def scan(self) -> Scan:
        if self._reader:
            return self._reader.scan
        given = self.given_scan
        scan = self.modality.from_array(given) if given else self.modality.read(self.row)
        self._require_unchanged()
        return replace(scan, pixel_mm=self.row.pixel_mm or scan.pixel_mm)

    @cached_property
    def tissue(self) -> Tissue:
        return self._reader.tissue if self._reader else self.modality.find_tissue(self.scan)

    @property
    def box(self) -> Box:
        """Around the tissue. An `Outline` lies over it."""
        left, top, width, height = cv2.boundingRect(self.tissue.field.view(np.uint8))
        return left, top, width, height

    @cached_property
    def region(self) -> NDArray[np.bool_] | None:
        """What the image is narrowed to."""
        height, width = self.scan.grey.shape
        if self.found and self.use_mask:
            return self.found.on_scan(self.box, (height, width)) & self.tissue.field
        if self.given_region is None:
            row, scan = self.row, self.scan
            path = None if self.given_scan else row.path
            target = Target((height, width), path, scan.frame, scan.frames, row.frame is not None)
            region = read_outline(self.mask_file, target, row.get("mask_label")) if self.mask_file else None
            self._require_unchanged()
            return region
        if (shape := self.given_region.shape) != (height, width):
            raise RowError(f"the mask has shape {shape} and the image {(height, width)}; make them the same")
        return self.given_region

    @cached_property
    def mask(self) -> NDArray[np.bool_]:
        """The tissue, narrowed by the user's mask."""
        return self.tissue.mask if self.region is None else self.tissue.mask & self.region

    @property
    def cells(self) -> NDArray[np.bool_]:
        """Its region, in the shape of an `Outline`."""
        return cells_of(
            self.tissue.field if self.region is None else self.tissue.field & self.region, self.box
        )

    @cached_property
    def view(self) -> View:
        scan = self.scan if self.resample else replace(self.scan, pixel_mm=None)
        return self.modality.view(scan, self.tissue, self.region)

    def image_digest(self) -> str:
        if scan := self.given_scan:
            return array_digest(scan.grey if scan.colour is None else scan.colour)
        return self._digest(self.row.path, lambda: self.scan)

    def other_inputs(self) -> list[object]:
        """All that a description depends on besides the image, with digests in place of files."""
        row = self.row
        mask = repr(self.found) if self.found and self.use_mask else None
        if self.given_region is not None:
            mask = array_digest(self.given_region)
        elif self.mask_file:
            of_this_image = partial(outline_digest, image=None if self.given_scan else row.path)
            mask = self._digest(self.mask_file, lambda: self.region, of_this_image) + row.get("mask_label")
        extras = self.modality.other_inputs(row)
        digested = (
            self._digest(each, lambda: self.scan) if isinstance(each, Path) else each for each in extras
        )
        return [mask, row.frame, row.pixel_mm, *digested]

    def fit_to_show(self) -> "RowImage":
        """For pictures, which must hide burned-in text even where the recipe lets the grader see it."""
        masked = self.modality.masked()
        if masked == self.modality:
            return self
        shown = RowImage(self.row, masked, resample=self.resample, use_mask=self.use_mask)
        if self.found and self.use_mask:  # it lies over this image's box, which is not the other's
            shown.region = self.region
        return shown

    def header(self) -> Header:
        return Header() if self.given_scan else read_header(self.row.path)

    def _digest(
        self, path: Path, read: Callable[[], object], digest_of: Callable[[Path], str] | None = None
    ) -> str:
        with suppress(OSError, ValueError):
            if path.is_file():
                stamp, digest = _stamp(path), (digest_of or file_digest)(path)
                self._digested.setdefault(path, stamp)
                return digest
        read()  # the file's own reader gives the best account of what is wrong
        raise RowError(_CHANGED)

    def _require_unchanged(self) -> None:
        """Or new pixels would be cached under the digest of the old ones."""
        if any(_stamp(path) != stamp for path, stamp in self._digested.items()):
            raise RowError(_CHANGED)

    def facts(self) -> Facts:
        scan = self.scan
        height, width = scan.grey.shape
        facts = Facts(width, height, scan.frames, scan.pixel_mm, array_digest(scan.grey), scan.frame)
        try:
            fraction = np.count_nonzero(self.mask) / scan.grey.size
        except Ungradable as refusal:
            return replace(facts, refusal=str(refusal))
        coarse = self.tissue.field[::4, ::4].astype(np.uint8) * 255
        shape = cv2.resize(coarse, (SHAPE_SIDE, SHAPE_SIDE), interpolation=cv2.INTER_AREA)
        return replace(
            facts,
            tissue_digest=array_digest(self.tissue.grey),
            fingerprint=fingerprint(self.modality.identifying(scan, self.tissue)).hex(),
            region_digest="" if self.region is None else array_digest(self.region),
            tissue_fraction=float(fraction),
            field_shape=list(shape.tobytes()) if self.modality.outline_is_shortcut else [],
        )


def _stamp(path: Path) -> object:
    """Changes with any write to the file, even one that keeps its size and sets its time back."""
    with suppress(OSError):
        status = path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return None
