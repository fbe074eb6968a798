"""Writing a file so that readers see the old one or the whole new one, never a part."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` once the block ends without an error."""
    if os.path.exists(path) and not os.path.isfile(path):
        with open(path, "wb") as device:  # a pipe or a device can only be written through
            yield device
        return
    target = os.path.realpath(path)
    scratch = os.path.join(os.path.dirname(target), f".calmport-{os.urandom(6).hex()}.tmp")
    try:
        with open(scratch, "xb") as file:
            if os.path.exists(target):
                os.chmod(scratch, stat.S_IMODE(os.stat(target).st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(scratch, target)
    except OSError as error:
        if error.filename == scratch:
            error.filename = os.fspath(path)
        raise
    finally:
        if os.path.exists(scratch):
            os.unlink(scratch)


def write_text(path: PathLike, text: str) -> None:
    """Replace a file with UTF-8 text, with the same bytes on every platform."""
    with replacing(path) as file:
        file.write(text.encode())
