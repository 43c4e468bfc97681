"""What compressed files hold. A key or a prompt is as public in a spreadsheet or a .gz as it is in plain text."""

import re
from collections.abc import Iterator
from errno import ENOSPC
from importlib import import_module
from typing import IO

from .. import limits
from ..errors import InputError

_HEAD_BYTES = 265
# By the module that opens each. The modules load on demand: most bundles need none.
_SIGNATURES = re.compile(
    rb"(?P<gzip>\x1f\x8b\x08)|(?P<bz2>BZh[1-9]1AY&SY)|(?P<lzma>\xfd7zXZ\0)|(?P<zipfile>PK\x03\x04)"
    rb"|(?P<tarfile>(?s:.{257})ustar(?:\x0000|  \0))"
    rb"|(?P<other>\x28\xb5\x2f\xfd|\x04\x22\x4d\x18|7z\xbc\xaf\x27\x1c|Rar!\x1a\x07)"
)


def unpacked(file: IO[bytes], name: str) -> Iterator[IO[bytes]]:
    """Each content that the bytes of `file` do not show as they are, at any depth. A plain file has none."""
    if not _kind(file):
        return
    import zlib
    from lzma import LZMAError
    from tarfile import TarError
    from tempfile import SpooledTemporaryFile
    from zipfile import BadZipFile

    size = count = 0

    def walk(archive: IO[bytes], depth: int) -> Iterator[IO[bytes]]:
        nonlocal size, count
        if (kind := _kind(archive)) == "other":
            raise InputError(name, "is compressed in a way that cannot be scanned; use zip, gzip, bzip2 or xz")
        if kind and depth > limits.ARCHIVE_DEPTH:
            raise InputError(name, f"nests archives more than {limits.ARCHIVE_DEPTH} deep")
        for member, is_compressed in _members(archive, kind) if kind else ():
            if (count := count + 1) > limits.FILES:
                raise InputError(name, f"holds more than {limits.FILES:,} files")
            if member is None or not (is_compressed or _kind(member)):
                continue
            # A copy, because seeking back in a compressed stream unpacks it again from the start.
            with SpooledTemporaryFile(16 * limits.MIB) as copy:
                while block := member.read(limits.MIB):
                    if (size := size + copy.write(block)) > limits.UNPACKED_BYTES:
                        raise InputError(name, f"unpacks to more than {limits.size_text(limits.UNPACKED_BYTES)}")
                copy.seek(0)
                yield copy
                yield from walk(copy, depth + 1)

    try:
        yield from walk(file, 1)
    except (OSError, EOFError, RuntimeError, ValueError, BadZipFile, TarError, zlib.error, LZMAError) as error:
        # The libraries' own messages name the members, which may be private.
        cause = "there is no room for it" if getattr(error, "errno", 0) == ENOSPC else "it is damaged or has a password"
        raise InputError(name, f"cannot be unpacked: {cause}") from None


def _kind(file: IO[bytes]) -> str | None:
    file.seek(0)
    found = _SIGNATURES.match(file.read(_HEAD_BYTES))
    file.seek(0)
    return found.lastgroup if found else None


def _members(archive: IO[bytes], kind: str) -> Iterator[tuple[IO[bytes] | None, bool]]:
    """Each member, and whether it is compressed. A folder or a link in a tar file is None."""
    module = import_module(kind)
    if kind == "zipfile":
        with module.ZipFile(archive) as zipped:
            for entry in zipped.infolist():
                with zipped.open(entry) as member:
                    yield member, entry.compress_type != module.ZIP_STORED
    elif kind == "tarfile":
        with module.open(fileobj=archive, mode="r:") as tar:
            yield from ((tar.extractfile(entry) if entry.isfile() else None, False) for entry in tar)
    else:
        with module.open(archive) as stream:
            yield stream, True
