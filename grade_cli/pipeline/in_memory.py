"""For callers in Python: images that are arrays, and runs that start no process and write no file."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grade_cli.arrays import Mask
from grade_cli.execution.pool import Answer, Item
from grade_cli.inputs.manifest import Row
from grade_cli.inputs.pictures.records import Scan
from grade_cli.pipeline.run import Run
from grade_cli.storage.cache import Arrays, Cache

ARRAY = Path("<array>")  # stands for the file of an image or a mask that has none


@dataclass(frozen=True, slots=True)
class ArrayRow(Row):
    """A row whose `path`, whose `mask`, or both are ARRAY."""

    scan: Scan | None = None
    region: Mask | None = None


@dataclass(frozen=True)
class NoCache(Cache):
    """Keeps nothing."""

    root: Path = ARRAY

    def get(self, key: str) -> Arrays | None:
        return None

    def put(self, key: str, arrays: Arrays) -> None:
        pass


@dataclass(frozen=True)
class RunHere(Run):
    """Works in the caller's process, which suits arrays, since no decoder can crash on them."""

    def map(
        self,
        work: Callable[[Item], Answer],
        items: Iterable[Item],
        *,
        title: str,
        lost: Callable[[Item, str], Answer],
        long: bool = False,
    ) -> Iterator[Answer]:
        return map(work, items)


def array_digest(array: NDArray[Any]) -> str:
    digest = hashlib.sha256(repr(array.shape).encode())
    digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:32]
