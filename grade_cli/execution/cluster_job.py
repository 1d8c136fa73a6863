"""What a Dask worker does with a chunk of items.

Each of its threads drives a process of our own, so that a decoder's crash or hang spares the Dask worker.
Work, items and results stay pickled outside that process, which first checks that it would give the
command's own results.
"""

import multiprocessing
import os
import pickle
import platform
import weakref
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import NoReturn

import vlfeat_ext
from grade_cli.errors import UsageError
from grade_cli.execution.pool import Pool
from grade_cli.storage.versions import code_version, installed, kernels_version


@dataclass(frozen=True, eq=False)
class Job:
    work: bytes
    timeout: float | None
    installation: dict[str, str]  # the command's
    folder: Path  # the command's, which relative paths start from
    mark: Path  # a file that the command has just put in its cache

    def prepare(self) -> Callable[[bytes], bytes | str]:
        here = installation()
        for part, wanted in self.installation.items():
            if here.get(part) != wanted:
                _refuse(
                    f"differs in its {part}: {here.get(part)} there, {wanted} here. Start the workers from "
                    "the same installation and, on unlike processors, with the same VLFEAT_EXT_SIMD."
                )
        if not self.mark.exists():
            _refuse(f"does not share the cache {self.mark.parents[1]}. Point --cache at a shared disk.")
        _require_visible(self.folder)
        os.chdir(self.folder)
        work = pickle.loads(self.work)
        return lambda item: pickle.dumps(work(pickle.loads(item)))


# Processes wait here between chunks, and are stopped when Dask forgets their job.
_idle: weakref.WeakKeyDictionary[Job, list[Pool[bytes, bytes | str]]] = weakref.WeakKeyDictionary()


def run_chunk(job: Job, chunk: bytes) -> list[bytes | str]:
    """For each item, its pickled result or why it was lost."""
    sample, items = pickle.loads(chunk)
    if sample:
        _require_visible(sample)
    idle = _idle.setdefault(job, [])
    try:
        pool = idle.pop()
    except IndexError:
        # A daemon may have no children, lest they outlive it. Ours die with their parent.
        multiprocessing.current_process().daemon = False
        pool = Pool(replace(job).prepare, 1, fork=False)  # a copy, or the pool would keep the job alive
        weakref.finalize(job, pool.close)
    try:
        answers = list(pool.map(items, lost=lambda _, cause: cause, timeout=job.timeout, queued=2))
    except BaseException:
        pool.close()
        raise
    idle.append(pool)
    return answers


@cache
def installation() -> dict[str, str]:
    """All that must agree between two machines for their results to."""
    import cv2

    from grade_cli.inputs.files import decoder_versions

    return {
        "Python": ".".join(platform.python_version_tuple()[:2]),
        "kernels": kernels_version(),
        "instruction set": vlfeat_ext.instruction_set(),
        "NumPy": installed("numpy"),
        "grade-cli code": code_version("everything"),
        "OpenCV": cv2.__version__,
        "decoders": decoder_versions(),
        **{name: installed(name) for name in ("scipy", "sklearn", "torch", "transformers")},
    }


def _require_visible(path: Path) -> None:
    if not path.exists():
        _refuse(f"cannot see {path}. Work on a disk that every node has at the same path.")


def _refuse(fault: str) -> NoReturn:
    raise UsageError(f"the Dask worker on {platform.node()} {fault}")
