"""Standard input, as it arrives."""

import io
import os
import sys
from collections.abc import Iterator
from functools import partial

NAME = "standard input"
_CHUNK = 1 << 16


def chunks() -> Iterator[bytes]:
    """Unbuffered: a thread that waits in `sys.stdin` holds its lock, and Python then aborts at exit."""
    if sys.stdin is None:  # closed by the shell
        return iter(())
    try:
        return iter(partial(os.read, sys.stdin.fileno(), _CHUNK), b"")
    except io.UnsupportedOperation:  # replaced by a stream in memory
        return iter(partial(sys.stdin.buffer.read, _CHUNK), b"")
