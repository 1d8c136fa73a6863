"""`map` on a Dask cluster. What its workers do is in `cluster_job.py`."""

import json
import logging
import os
import pickle
import time
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from grade_cli.errors import GradeError, UsageError
from grade_cli.execution.cluster_job import Job, installation, run_chunk
from grade_cli.execution.pool import Answer, Item
from grade_cli.inputs.manifest import Row
from grade_cli.messages import log
from grade_cli.storage.cache import Cache

_CHUNK = 256  # the most rows in a task: seconds of work, beside milliseconds of Dask's
_CHUNKS_AHEAD = 2048  # enough to feed the workers that join later
_FILE_SECONDS = 30  # for a scheduler that is just starting to write its file


def map_on_cluster(
    work: Callable[[Item], Answer],
    items: Sequence[Item],
    address: str,
    cache: Cache,
    *,
    lost: Callable[[Item, str], Answer],
    timeout: float | None,
) -> Generator[Answer, None, None]:
    """Like `map_in_workers`. Items without a `timeout` are long, and each is a task of its own."""
    if not items:
        return
    with _connected(address) as client, cache.marked() as mark:
        import cloudpickle  # type: ignore[import-untyped]  # it comes with Dask

        job = Job(cloudpickle.dumps(work), timeout, installation(), Path.cwd(), mark)
        with closing(_answers(client, job, items, address)) as answers:
            for item, answer in zip(items, answers, strict=True):
                yield lost(item, answer) if isinstance(answer, str) else pickle.loads(answer)


def _answers(client: Any, job: Job, items: Sequence[Any], address: str) -> Generator[bytes | str, None, None]:
    try:
        if not (threads := sum(client.nthreads().values())):
            log.warning(f"Waiting for a worker to join {address}.")
        size = max(1, min(_CHUNK, len(items) // (4 * max(threads, 4)))) if job.timeout else 1
        # The result of a task, since what is scattered is lost with its worker. Each worker fetches it once.
        sent = client.submit(pickle.loads, pickle.dumps(job), pure=False)
        # joblib's back end for Dask would wait for ever for a task that Dask has given up on.
        ahead: deque[Any] = deque()
        for at in range(0, len(items), size):
            chunk = _packed(items[at : at + size])
            ahead.append(client.submit(run_chunk, sent, chunk, pure=False, priority=-at))
            while ahead and (len(ahead) >= _CHUNKS_AHEAD or ahead[0].done()):
                yield from ahead.popleft().result()
        while ahead:
            yield from ahead.popleft().result()
    except GradeError:
        raise
    except Exception as error:  # Dask's failures share no base class
        raise GradeError(
            f"the cluster at {address} failed: {type(error).__name__}: {error}\nCheck that its scheduler "
            "and workers are up and have this grade-cli installed, then run the command again to resume."
        ) from error


def _packed(items: Sequence[Any]) -> bytes:
    """As bytes, which Dask does not look into, with a file that the worker ought to see too."""
    first = items[0]
    sample = first.path if isinstance(first, Row) and os.path.exists(first.path) else None  # noqa: PTH110
    return pickle.dumps((sample, [pickle.dumps(item) for item in items]))


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    try:
        import distributed
    except ImportError as error:
        raise UsageError("--scheduler needs Dask. Run: pip install 'grade-cli[cluster]'") from error

    # Dask would print tracebacks and advice for what we report ourselves.
    for name in ("distributed", "distributed.client"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    warnings.filterwarnings("ignore", module="distributed")
    connect: Any = distributed.Client
    try:
        client = connect(
            _read_address(Path(address)) if address.endswith(".json") else address, set_as_default=False
        )
    except (OSError, ValueError) as error:
        raise UsageError(
            f"cannot reach a Dask scheduler at {address}: {error}. "
            "Give the address that `dask scheduler` printed, such as tcp://node1:8786, "
            "or its --scheduler-file, named *.json."
        ) from error
    with closing(client):
        yield client


def _read_address(scheduler_file: Path) -> str:
    """Dask's own `scheduler_file=` would wait for ever for a mistyped name."""
    deadline = time.monotonic() + _FILE_SECONDS
    while time.monotonic() < deadline:
        with suppress(FileNotFoundError, json.JSONDecodeError, KeyError, TypeError):  # not yet written whole
            return str(json.loads(scheduler_file.read_bytes())["address"])
        time.sleep(0.1)
    raise ValueError(f"no scheduler wrote that file in {_FILE_SECONDS} s")
