import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from .screens import every_tab
from .support import TOKEN, check, codes

TEXT = b"padding " * 50 + b"%s\n" + b"padding " * 50


def zipped(data, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(out := io.BytesIO(), "w", method) as archive:
        archive.writestr("folder/", b"")
        archive.writestr("folder/unpublished", data)
    return out.getvalue()


def tarred(data):
    folder, entry = tarfile.TarInfo("folder"), tarfile.TarInfo("folder/unpublished")
    folder.type, entry.size = tarfile.DIRTYPE, len(data)
    with tarfile.open(fileobj=(out := io.BytesIO()), mode="w") as archive:
        archive.addfile(folder)
        archive.addfile(entry, io.BytesIO(data))
    return out.getvalue()


def tarred_as_v7(data):
    header = tarfile.TarInfo("unpublished")
    header.size = len(data)
    block = bytearray(header.tobuf(tarfile.USTAR_FORMAT)[:257].ljust(512, b"\0"))
    block[148:156] = b"%06o\0 " % (sum(block[:148]) + 8 * ord(" ") + sum(block[156:]))
    return bytes(block) + data + bytes(-len(data) % 512 + 1024)


COMPRESSORS = [gzip.compress, bz2.compress, lzma.compress, zipped]
RARER_COMPRESSORS = [
    zlib.compress,
    lambda data: lzma.compress(data, lzma.FORMAT_ALONE),
    lambda data: b"#!/usr/bin/python3\n" + zipped(data),
    lambda data: (
        b"#!/bin/sh\n" + zipped(data)[:-2] + b"\xff\xff" + b"c" * 0xFFFF
    ),  # the longest comment
    lambda data: bz2.compress(b"") + bz2.compress(data),
    lambda data: lzma.compress(b"first") + bytes(40_000) + lzma.compress(data),
    lambda data: gzip.compress(data[:410]) + gzip.compress(data[410:]) + bytes(512),
]
WRAPPERS = [
    *COMPRESSORS,
    *RARER_COMPRESSORS,
    tarred,
    tarred_as_v7,
    lambda data: zipped(data, zipfile.ZIP_STORED),
]


def wrapped(data, wrappers):
    for wrap in wrappers:
        data = wrap(data)
    return data


@pytest.mark.parametrize(
    "compress", [*COMPRESSORS, *RARER_COMPRESSORS, lambda data: tarred_as_v7(zipped(data))]
)
def test_a_compressed_secret_blocks_and_is_not_repeated(cli, bundle, compress):
    (bundle / "run.bin").write_bytes(compress(TEXT % TOKEN.encode()))
    done = cli("--check", bundle)
    assert done.status == 1 and "once unpacked, holds a secret: Hugging Face token" in done.out
    assert TOKEN[3:15] not in done.out + every_tab(bundle)


@given(st.lists(st.sampled_from(WRAPPERS), min_size=1, max_size=5), st.booleans())
def test_archives_in_archives_block_only_for_a_secret(bundle, wrappers, has_secret):
    (bundle / "run.bin").write_bytes(wrapped(TEXT % (TOKEN.encode() * has_secret), wrappers))
    assert codes(bundle) == ({"SECRET_DETECTED"} if has_secret else set())


@pytest.mark.parametrize("compress", [*COMPRESSORS, zlib.compress])
def test_a_secret_is_found_at_the_end_of_a_long_stream(bundle, compress):
    noise = np.random.default_rng(0).bytes(100_000)
    (bundle / "run.bin").write_bytes(compress(noise + b" " * (3 << 20) + TOKEN.encode()))
    assert codes(bundle) == {"SECRET_DETECTED"}


@pytest.mark.parametrize(
    "data", [b"x^2 + y^2\n" * 9, b"x\x9c", b"see PK\x05\x06" + TEXT, b"]" + bytes(99)], ids=range(4)
)
def test_a_plain_file_that_resembles_an_archive_passes(bundle, data):
    (bundle / "run.bin").write_bytes(data)
    assert codes(bundle) == set()


@pytest.mark.parametrize("ns", ["", "w:"])
def test_a_secret_in_two_styles_is_found(bundle, ns):
    runs = "".join(
        f"<{ns}r><{ns}rPr/><{ns}t>{part}</{ns}t></{ns}r>" for part in (TOKEN[:9], TOKEN[9:])
    )
    (bundle / "notes.docx").write_bytes(zipped(runs))
    assert codes(bundle) == {"SECRET_DETECTED"}


def test_a_secret_in_a_numpy_archive_is_found(bundle):
    np.savez_compressed(bundle / "run.npz", deltas=np.zeros(10**6), note=np.array(f"key {TOKEN}"))
    assert codes(bundle) == {"SECRET_DETECTED"}


@given(st.sampled_from(WRAPPERS), st.data())
def test_a_damaged_archive_gets_a_verdict(cli, bundle, wrap, data):
    damaged = bytearray(wrap(gzip.compress(TEXT)))
    damaged[data.draw(st.integers(0, min(len(damaged), 1100) - 1))] = data.draw(st.integers(0, 255))
    (bundle / "run.bin").write_bytes(damaged)
    assert codes(bundle) <= {"FILE_NOT_SCANNED"}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        *((compress(TEXT)[:-9], "damaged") for compress in COMPRESSORS),
        (b"\x28\xb5\x2f\xfd" + TEXT, "use zip, gzip"),
        (b"PK\x07\x08" + zipped(TEXT)[:60], "split"),
        (zipped(TEXT)[60:], "damaged"),
        (zipped(TEXT) * 2, "damaged"),
        (tarred(TEXT) * 2, "damaged"),
        (tarred(TEXT)[:700], "damaged"),
        (bz2.compress(TEXT) + b"?" + bz2.compress(TEXT), "damaged"),
        (wrapped(TEXT, [gzip.compress] * 6), "more than 5 deep"),
        (gzip.compress(bytes(1 << 21)), "unpacks to more than 1 MiB"),
    ],
    ids=range(13),
)
def test_what_cannot_be_unpacked_blocks(bundle, monkeypatch, data, cause):
    monkeypatch.setattr("circuit_review.core.limits.UNPACKED_BYTES", 1 << 20)
    (bundle / "run.bin").write_bytes(data)
    (finding,) = check(bundle)["findings"]
    assert finding["error_code"].endswith("FILE_NOT_SCANNED") and finding["file"] == "run.bin"
    assert cause in finding["message"] and "unpublished" not in finding["message"]


@pytest.mark.parametrize(
    "data", [gzip.compress(TEXT % TOKEN.encode()), gzip.compress(TEXT)[:-9]], ids=range(2)
)
def test_the_cache_does_not_hide_an_archive_outside_the_digest(cli, bundle, data):
    assert cli("--check", bundle).status == 0
    (bundle / ".DS_Store").write_bytes(data)
    assert cli("--check", bundle).status == 1
