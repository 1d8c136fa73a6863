"""Worker processes that a crash or a hang costs one item.

The pool is our own because decoders do crash and hang on damaged files. The pools of the standard library and
of joblib cannot tell which item killed a worker, and fail every item; nor can they stop just one that hangs.
"""

import multiprocessing
import pickle
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, Generic, TypeVar

from grade_cli.execution.worker import Died, Worker, receive

Item = TypeVar("Item")
Answer = TypeVar("Answer")

FORK = sys.platform == "linux"  # a fork is instant, and inherits the imports and the model
_PIPE_BYTES = 8000  # sending more to a busy worker could block us, and then no hang would be noticed
_TICK = 1  # seconds between looks at the clock


def usable_cores() -> int:
    """The cores that this process may use, which a batch queue or a container's quota often limits."""
    import joblib

    return int(joblib.cpu_count())


def map_in_workers(
    work: Callable[[Item], Answer],
    items: Iterable[Item],
    jobs: int | None,
    *,
    lost: Callable[[Item, str], Answer],
    timeout: float | None = None,
    queued: int = 1,
) -> Generator[Answer, None, None]:
    """`Pool.map`, in workers that last no longer than it does."""
    with closing(Pool(lambda: work, jobs, fork=FORK)) as pool:
        yield from pool.map(items, lost=lost, timeout=timeout, queued=queued)


class Pool(Generic[Item, Answer]):
    """Up to `jobs` workers, or one a core, started when needed. Each calls `prepare` once, for its work."""

    def __init__(
        self, prepare: Callable[[], Callable[[Item], Answer]], jobs: int | None, *, fork: bool
    ) -> None:
        self._prepare, self._jobs, self._fork = prepare, jobs, fork
        self._workers: list[Worker] = []

    def map(
        self,
        items: Iterable[Item],
        *,
        lost: Callable[[Item, str], Answer],
        timeout: float | None = None,
        queued: int = 1,
    ) -> Iterator[Answer]:
        """`map(work, items)`, in order, each result as soon as it and those before it are ready.

        An item whose worker dies or passes `timeout` seconds gives `lost(item, cause)`. Each worker holds
        `queued` items, so that it need not wait between short ones. `items` may be slow to arrive.
        """
        waiting: deque[tuple[int, Item]] = deque(enumerate(items) if isinstance(items, Sequence) else ())
        arriving = None if isinstance(items, Sequence) else _read_ahead(enumerate(items))
        finished: dict[int, Answer] = {}
        retried: set[int] = set()
        next_index = 0
        while waiting or arriving or any(worker.items for worker in self._workers):
            self._hand_out(waiting, queued)
            busy = [worker for worker in self._workers if worker.items]
            listening = [worker.pipe for worker in busy] + ([arriving] if arriving and not waiting else [])
            before = time.monotonic()
            ready = wait(listening, timeout=_TICK)
            # A longer wait means that we were suspended, by Ctrl-Z or a batch queue, and the workers too.
            passed = min(time.monotonic() - before, _TICK)
            if arriving and arriving in ready:
                if (arrival := receive(arriving)) is None:
                    arriving = None
                else:
                    waiting.append(arrival)
            for worker in busy:
                if cause := _collect(worker, finished, passed, timeout):
                    worker.stop()
                    self._workers.remove(worker)
                    index, item = worker.items[0]
                    if worker.was_asked_to_stop and index not in retried:
                        retried.add(index)
                    else:
                        worker.items.popleft()
                        finished[index] = lost(item, cause)
                    waiting.extendleft(reversed(worker.items))

            while next_index in finished:
                yield finished.pop(next_index)
                next_index += 1

    def close(self) -> None:
        while self._workers:
            self._workers.pop().stop()

    def _hand_out(self, waiting: deque[tuple[int, Item]], queued: int) -> None:
        workers = self._workers
        while waiting:
            if all(worker.items for worker in workers) and self._has_room():
                workers.append(Worker(self._prepare, workers, fork=self._fork and _fork_is_safe()))
            idlest = min(workers, key=lambda worker: len(worker.items))
            if len(idlest.items) >= queued:
                return
            message = pickle.dumps(waiting[0][1])
            if idlest.items and len(message) > _PIPE_BYTES:
                return
            idlest.give(waiting.popleft(), message)

    def _has_room(self) -> bool:
        if not self._workers:  # so one image does not wait for joblib to be imported
            return True
        self._jobs = self._jobs or usable_cores()
        return len(self._workers) < self._jobs


def _fork_is_safe() -> bool:
    """Not once torch may have started threads, for which a forked child would wait for ever.

    They are those that Python does not know of. BLAS, OpenCV and scikit-learn can do without theirs.
    """
    if not sys.modules.get("torch"):
        return True
    return len(list(Path("/proc/self/task").iterdir())) <= threading.active_count()


def _collect(worker: Worker, finished: dict[int, Any], passed: float, timeout: float | None) -> str:
    """Adds what the worker has done to `finished`, or says why it must be given up."""
    try:
        if worker.pipe.poll():
            finished |= worker.take()
        elif worker.ready:
            worker.seconds += passed
    except Died:
        return "crashed"
    return f"took over {timeout:g} s" if timeout and worker.seconds > timeout else ""


def _read_ahead(items: Iterable[Any]) -> Connection:
    """A pipe that gives each item as it arrives, then None."""
    near_end, far_end = multiprocessing.Pipe(duplex=False)

    def feed() -> None:
        with suppress(ConnectionError):
            try:
                for item in items:
                    far_end.send(item)
                far_end.send(None)
            except Exception as error:
                far_end.send(error)

    threading.Thread(target=feed, daemon=True).start()
    return near_end
