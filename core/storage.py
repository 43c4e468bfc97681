"""Files outside any bundle: safe reads, atomic writes and the user's own folders."""

import hashlib
import os
import stat
from contextlib import suppress
from io import BufferedReader

from .errors import InputError, os_cause
from .limits import size_text

PACKAGE_ROOT = os.path.dirname(os.path.dirname(__file__))


def sha256(data: bytes) -> str:
    return "sha256:" + hashlib.sha256(data).hexdigest()


def open_regular(path: str, name: str, flags: int = 0) -> BufferedReader:
    """Open a regular file. A FIFO or a device is refused without waiting on it."""
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise InputError(
                name, "is a folder, not a file" if os.path.isdir(path) else "is not a regular file"
            )
        return open(os.open(path, os.O_RDONLY | os.O_NONBLOCK | flags), "rb")
    except OSError as error:
        raise InputError(name, f"cannot be read: {os_cause(error)}") from None
    except ValueError:
        raise InputError(name, "is not a possible file name") from None


def read_file(path: str, limit: int, name: str | None = None, flags: int = 0) -> bytes:
    name = name or path
    with open_regular(path, name, flags) as file:
        if (size := os.fstat(file.fileno()).st_size) > limit:
            raise InputError(name, f"is {size_text(size)}, past the limit of {size_text(limit)}")
        try:
            return file.read(size)
        except OSError as error:
            raise InputError(name, f"cannot be read: {os_cause(error)}") from None


def write_atomic(path: str, data: bytes, mode: int = 0o666, durable: bool = False) -> None:
    """Leave the whole file at `path`, or nothing new there."""
    folder = os.path.dirname(path) or "."
    scratch = os.path.join(folder, f".{os.urandom(8).hex()}.tmp")
    try:
        os.makedirs(folder, exist_ok=True)
        with open(os.open(scratch, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        os.replace(scratch, path)
    except OSError as error:
        raise InputError(folder, f"cannot be written: {os_cause(error)}") from None
    finally:
        with suppress(OSError):
            os.unlink(scratch)


def cache_path(*parts: str) -> str:
    return _user_path("XDG_CACHE_HOME", "~/.cache", parts)


def state_path(*parts: str) -> str:
    return _user_path("XDG_STATE_HOME", "~/.local/state", parts)


def _user_path(variable: str, default: str, parts: tuple[str, ...]) -> str:
    base = os.environ.get(variable, "")
    return os.path.join(
        base if os.path.isabs(base) else os.path.expanduser(default), "circuit-review", *parts
    )


def is_inside(path: str, folder: str) -> bool:
    """Whether `path` lies in `folder`, as it is written or once its links are followed."""
    parent, name = os.path.split(os.path.abspath(path))
    root = os.path.join(os.path.realpath(folder), "")
    spellings = (os.path.realpath(path), os.path.join(os.path.realpath(parent), name))
    return any(os.path.join(spelling, "").startswith(root) for spelling in spellings)
