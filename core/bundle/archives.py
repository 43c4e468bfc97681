"""What compressed files hold. A key or a prompt is as public in a spreadsheet or a .gz as it is in plain text."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from errno import ENOSPC
from typing import IO, Any
lazy import bz2
lazy import lzma
lazy import zlib
lazy from tarfile import TarError, TarFile
lazy from tempfile import SpooledTemporaryFile
lazy from zipfile import ZIP_STORED, BadZipFile, ZipFile

from .. import limits
from ..errors import InputError

_BLOCK = 1 << 14
_HEAD_BYTES = 265
_ZIP_START, _ZIP_END, _ZIP_END_BYTES = b"PK\x03\x04", b"PK\x05\x06", 22
_ZIP_COMMENT_BYTES = 0xFFFF
_SIGNATURES = (
    rb"(?s)(?P<gzip>\x1f\x8b\x08)|(?P<bzip2>BZh[1-9](?:1AY&SY|\x17rE8P))|(?P<xz>\xfd7zXZ\0|\x5d\0\0..\xff{8})"
    rb"|(?P<zip>PK\x03\x04)|(?P<tar>.{257}ustar(?:\x0000|  \0)|.{99}\0[0-7 \0]{48}[0-7]{6}\0 )"
    rb"|(?P<zlib>x[\x01\x5e\x9c\xda])"
    rb"|(?P<other>\x28\xb5\x2f\xfd|\x04\x22\x4d\x18|7z\xbc\xaf\x27\x1c|Rar!\x1a\x07|\x1f\x9d\x90|PK\x07\x08)"
)


def unpacked(file: IO[bytes], name: str) -> Iterator[IO[bytes]]:
    """Each content that the bytes of `file` do not show as they are, at any depth. A plain file has none."""
    if not _kind(file):
        return
    size = count = 0

    def walk(archive: IO[bytes], depth: int) -> Iterator[IO[bytes]]:
        nonlocal size, count
        if not (kind := _kind(archive)):
            return
        if kind == "other":
            raise InputError(
                name,
                "is compressed or split in a way that cannot be scanned; use zip, gzip, bzip2 or xz",
            )
        if depth > limits.ARCHIVE_DEPTH:
            raise InputError(name, f"nests archives more than {limits.ARCHIVE_DEPTH} deep")
        members = {"zip": _zip_members, "tar": _tar_members}.get(kind)
        for blocks in members(archive) if members else [_decompressed(archive, kind)]:
            if (count := count + 1) > limits.FILES:
                raise InputError(name, f"holds more than {limits.FILES:,} files")
            if blocks is None:
                continue
            # A copy, because seeking back in a compressed stream unpacks it again from the start.
            with SpooledTemporaryFile(16 * limits.MIB) as copy:
                for block in blocks:
                    if (size := size + copy.write(block)) > limits.UNPACKED_BYTES:
                        raise InputError(
                            name, f"unpacks to more than {limits.size_text(limits.UNPACKED_BYTES)}"
                        )
                copy.seek(0)
                yield copy
                yield from walk(copy, depth + 1)

    try:
        yield from walk(file, 1)
    except (
        OSError,
        EOFError,
        RuntimeError,
        ValueError,
        BadZipFile,
        TarError,
        zlib.error,
        lzma.LZMAError,
    ) as error:
        # The libraries' own messages name the members, which may be private.
        cause = (
            "there is no room for it"
            if getattr(error, "errno", 0) == ENOSPC
            else "it is damaged or has a password"
        )
        raise InputError(name, f"cannot be unpacked: {cause}") from None


def _kind(file: IO[bytes]) -> str | None:
    file.seek(0)
    found = re.match(_SIGNATURES, file.read(_HEAD_BYTES))
    kind = found.lastgroup if found else "zip" if _ends_as_zip(file) else None
    file.seek(0)
    return kind


def _ends_as_zip(file: IO[bytes]) -> bool:
    """A zip's index is at its end, so a script may precede it. `is_zipfile` also accepts chance matches."""
    file.seek(max(file.seek(0, os.SEEK_END) - _ZIP_END_BYTES - _ZIP_COMMENT_BYTES, 0))
    tail = file.read()
    end = tail.rfind(_ZIP_END) + _ZIP_END_BYTES
    return (
        end >= _ZIP_END_BYTES and int.from_bytes(tail[end - 2 : end], "little") == len(tail) - end
    )


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: file.read(_BLOCK), b"")


def _zip_members(archive: IO[bytes]) -> Iterator[Iterator[bytes] | None]:
    """Each member's content, or None if the archive shows it as it is."""
    starts_with_member = archive.read(len(_ZIP_START)) == _ZIP_START
    with ZipFile(archive) as zipped:
        if starts_with_member and all(entry.header_offset for entry in zipped.infolist()):
            raise ValueError("the index leaves out a member")
        for entry in zipped.infolist():
            with zipped.open(entry) as member:
                yield (
                    _blocks(member) if entry.compress_type != ZIP_STORED or _kind(member) else None
                )


def _tar_members(archive: IO[bytes]) -> Iterator[Iterator[bytes] | None]:
    with TarFile(fileobj=archive) as tar:
        for entry in tar:
            member = tar.extractfile(entry) if entry.isfile() else None
            yield _blocks(member) if member and _kind(member) else None
        archive.seek(tar.offset)
    # tarfile stops at a bad header without a word.
    if any(block.strip(b"\0") for block in _blocks(archive)):
        raise ValueError("data follows the last member")


def _decompressed(archive: IO[bytes], kind: str) -> Iterator[bytes]:
    starts: dict[str, Callable[[], Any]] = {
        "gzip": lambda: zlib.decompressobj(wbits=31),
        "zlib": zlib.decompressobj,
        "bzip2": bz2.BZ2Decompressor,
        "xz": lzma.LZMADecompressor,
    }
    # Plain files can start with zlib's two bytes, so a failure there is no damage.
    with suppress(zlib.error, EOFError) if kind == "zlib" else nullcontext():
        yield from _every_stream(archive, starts[kind])


def _every_stream(archive: IO[bytes], start: Callable[[], Any]) -> Iterator[bytes]:
    """`bz2.open` and `lzma.open` drop whatever follows padding or damage, and say nothing."""
    data = b""
    while data := data or archive.read(_BLOCK):
        if not (data := data.lstrip(b"\0")):
            continue
        stream = start()
        while not stream.eof:
            yield (block := stream.decompress(data, limits.MIB))
            data = getattr(stream, "unconsumed_tail", b"")  # only zlib hands input back
            if not (block or stream.eof or data or (data := archive.read(_BLOCK))):
                raise EOFError
        data = stream.unused_data
