"""Opens a user's file so that whatever goes wrong is a RowError, and nothing else is heard of it."""

import errno
import os
import stat
import threading
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from grade_cli.errors import RowError

# Warning filters and standard error belong to the whole process, so threads take turns.
_ONE_READER = threading.RLock()

# libjpeg reports lost data only by printing these, and fills the rest of the picture with grey.
_LOST_JPEG_DATA = (b"premature end", b"bad huffman code", b"bad arithmetic code", b"instead of rst")


def damaged(cause: str = "it cannot be decoded") -> RowError:
    return RowError(f"the file is damaged or cut short ({cause}); copy or export it again")


@contextmanager
def reading(path: Path) -> Iterator[BinaryIO]:
    """The open file. Libraries' own messages are dropped, since they may quote the file's content."""
    with _open(path) as file, _ONE_READER, warnings.catch_warnings(action="ignore"):
        try:
            yield file
        except RowError:
            raise
        except MemoryError:
            raise RowError("there is not enough memory to decode it; use fewer --jobs") from None
        except ImportError as error:
            raise RowError(f"the library {error.name} cannot be loaded; install grade-cli again") from None
        except Exception as error:  # decoders raise every kind of error on damaged input
            if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):  # a wild offset
                raise RowError(f"reading failed ({error.strerror}); check the disk and try again") from None
            raise damaged() from None


def _open(path: Path) -> BinaryIO:
    try:
        status = path.stat()  # before opening, which would wait for ever on a pipe
        if stat.S_ISDIR(status.st_mode):
            raise RowError("this is a folder, not a file; name one file in it")
        if not stat.S_ISREG(status.st_mode):
            raise RowError("this is a pipe or a device, not a file; save its content to a file first")
        if status.st_size == 0:
            raise RowError("the file is empty; copy or export it again")
        return path.open("rb")
    except (FileNotFoundError, NotADirectoryError):
        raise RowError(f"not found (looked in {path.absolute().parent}); correct the path") from None
    except OSError as error:
        cause = error.strerror
        raise RowError(f"the file cannot be opened ({cause}); check its path and permissions") from None
    except ValueError:
        raise RowError("the path holds a character that no file name can; correct the path") from None


@contextmanager
def native_decoder(signs_of_loss: Collection[bytes] = _LOST_JPEG_DATA) -> Iterator[None]:
    """Keeps what a C library prints off standard error, and fails if it told of lost pixels."""
    import tempfile

    with _ONE_READER, tempfile.TemporaryFile(buffering=0) as printed:
        standard_error = os.dup(2)
        try:
            os.dup2(printed.fileno(), 2)
            yield
        finally:
            os.dup2(standard_error, 2)
            os.close(standard_error)
        printed.seek(0)
        complaints = printed.read().lower()
    if any(phrase in complaints for phrase in signs_of_loss):
        raise damaged("part of the picture is missing")
