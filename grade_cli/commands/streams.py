"""Standard output and error that outlast their reader, as when it is `head`."""

import io
import sys
from functools import cache
from typing import Any, Literal


class _Outlasting(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return len(data)


@cache
def outlast_reader(name: Literal["stdout", "stderr"]) -> None:
    """From here on, what nobody reads is dropped, and the command goes on."""
    stream = getattr(sys, name)
    if stream and stream is getattr(sys, f"__{name}__"):  # unless it is closed, or a caller has her own
        stream.flush()
        raw = io.BufferedWriter(_Outlasting(stream.fileno(), "w", closefd=False))
        setattr(sys, name, io.TextIOWrapper(raw, stream.encoding, stream.errors, line_buffering=True))
