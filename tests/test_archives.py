import bz2
import gzip
import io
import lzma
import tarfile
import zipfile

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


COMPRESSORS = [gzip.compress, bz2.compress, lzma.compress, zipped]
WRAPPERS = [*COMPRESSORS, tarred, lambda data: zipped(data, zipfile.ZIP_STORED)]


def wrapped(data, wrappers):
    for wrap in wrappers:
        data = wrap(data)
    return data


@pytest.mark.parametrize("compress", COMPRESSORS)
def test_a_compressed_secret_blocks_and_is_not_repeated(cli, bundle, compress):
    (bundle / "run.bin").write_bytes(compress(TEXT % TOKEN.encode()))
    done = cli("--check", bundle)
    assert done.status == 1 and "once unpacked, holds a secret: Hugging Face token" in done.out
    assert TOKEN[3:15] not in done.out + every_tab(bundle)


@given(st.lists(st.sampled_from(WRAPPERS), min_size=1, max_size=5), st.booleans())
def test_archives_in_archives_block_only_for_a_secret(bundle, wrappers, has_secret):
    (bundle / "run.bin").write_bytes(wrapped(TEXT % (TOKEN.encode() * has_secret), wrappers))
    assert codes(bundle) == ({"SECRET_DETECTED"} if has_secret else set())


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
        (wrapped(TEXT, [gzip.compress] * 6), "more than 5 deep"),
        (gzip.compress(bytes(1 << 21)), "unpacks to more than 1 MiB"),
    ],
    ids=range(7),
)
def test_what_cannot_be_unpacked_blocks(bundle, monkeypatch, data, cause):
    monkeypatch.setattr("circuit_review.core.limits.UNPACKED_BYTES", 1 << 20)
    (bundle / "run.bin").write_bytes(data)
    (finding,) = check(bundle)["findings"]
    assert finding["error_code"].endswith("FILE_NOT_SCANNED") and finding["file"] == "run.bin"
    assert cause in finding["message"] and "unpublished" not in finding["message"]


@pytest.mark.parametrize("data", [gzip.compress(TEXT % TOKEN.encode()), gzip.compress(TEXT)[:-9]], ids=range(2))
def test_the_cache_does_not_hide_an_archive_outside_the_digest(cli, bundle, data):
    assert cli("--check", bundle).status == 0
    (bundle / ".DS_Store").write_bytes(data)
    assert cli("--check", bundle).status == 1
