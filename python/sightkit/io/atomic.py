"""Writing a file so that it is either whole or as it was before."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def check_writable(path: str | os.PathLike[str]) -> None:
    """Raise now the error that writing to `path` would raise later."""
    _create_beside(path).unlink()


@contextmanager
def replacing(path: str | os.PathLike[str], *, durable: bool = True) -> Iterator[Path]:
    """Yield a temporary file, which takes the place of `path` if no error occurs.

    Only a `durable` file is sure to be whole after a power cut too.
    """
    target, temporary = Path(path).resolve(), _create_beside(path)
    try:
        mode = temporary.stat().st_mode
        yield temporary
        if durable:
            with temporary.open("r+b") as file:
                os.fsync(file.fileno())
        temporary.chmod(mode)  # The writer may have put a private file of its own there.
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def _create_beside(path: str | os.PathLike[str]) -> Path:
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise OSError(errno.EEXIST, "cannot write over a folder or a device", os.fspath(path))
    if target.exists() and not os.access(target, os.W_OK):  # A rename would not mind.
        raise OSError(errno.EACCES, "cannot write (it is write-protected)", os.fspath(path))
    temporary = target.with_name(f".sightkit-{secrets.token_hex(8)}.tmp")
    try:
        temporary.touch(exist_ok=False)
    except OSError as error:
        raise OSError(error.errno, f"cannot write ({error.strerror})", os.fspath(path)) from None
    return temporary
