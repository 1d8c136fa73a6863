"""Where work is done and kept. None of this changes a result."""

import multiprocessing
import sys
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass

from grade_cli.execution.pool import Answer, Item, map_in_workers, usable_cores
from grade_cli.features.torch_network import repeatable
from grade_cli.learning.bases import Map
from grade_cli.progress import progress
from grade_cli.storage.cache import Cache


@dataclass(frozen=True)
class Run:
    cache: Cache
    jobs: int | None = None  # all cores
    timeout: float = 60  # seconds for one image
    scheduler: str | None = None  # a Dask scheduler's address or file, for `map` in place of this machine

    @property
    def cores(self) -> int:
        return self.jobs or usable_cores()

    def map(
        self,
        work: Callable[[Item], Answer],
        items: Iterable[Item],
        *,
        title: str,
        lost: Callable[[Item, str], Answer],
        long: bool = False,
    ) -> Iterator[Answer]:
        """`map` in worker processes, with progress. `long` items, such as folds, have no time limit."""
        timeout, queued = (None, 1) if long else (self.timeout, 2)
        if self.scheduler:
            from grade_cli.execution.cluster import map_on_cluster

            items = list(items)
            results = map_on_cluster(work, items, self.scheduler, self.cache, lost=lost, timeout=timeout)
        else:
            results = map_in_workers(work, items, self.jobs, lost=lost, timeout=timeout, queued=queued)
        with closing(results):
            yield from progress(results, title, len(items) if isinstance(items, Sized) else None)

    @contextmanager
    def threads(self) -> Iterator[Map]:
        """A `map` for kernels that release the GIL. BLAS gets one thread, so that sums keep their order."""
        from threadpoolctl import threadpool_limits

        # `jobs` counts the cores where the command runs. On a cluster, each task has one.
        threads = 1 if self.scheduler and multiprocessing.parent_process() else self.cores
        pool = ThreadPoolExecutor(threads)  # joblib's threads poll, which slows the many short maps of a fit
        # Under the limit, torch would take one thread for the caller's own setting, and keep it.
        torch_settings = repeatable() if sys.modules.get("torch") else nullcontext()
        try:
            with torch_settings, threadpool_limits(1):
                yield pool.map if threads > 1 else map
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
