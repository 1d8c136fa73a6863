"""One task's share of a batch, for a job array."""

from dataclasses import dataclass, replace
from itertools import islice

from grade_cli.errors import UsageError
from grade_cli.inputs.manifest import Manifest


@dataclass(frozen=True)
class Shard:
    number: int  # from 1
    count: int

    @classmethod
    def parse(cls, text: str) -> "Shard":
        number, _, count = text.partition("/")
        if not (number.isdecimal() and count.isdecimal() and 1 <= int(number) <= int(count)):
            raise UsageError(f"--shard {text} is not I/N with I from 1 to N. The second of eight is 2/8.")
        return cls(int(number), int(count))

    def of(self, manifest: Manifest) -> Manifest:
        """Every `count`th row, so that a run of slow files is shared out."""
        rows = islice(manifest.rows, self.number - 1, None, self.count)
        return replace(manifest, rows=list(rows) if isinstance(manifest.rows, list) else rows)
