"""Writes a bundle into its folder, and refuses where that would lose work.

The folder itself is never replaced, so its mode, a shell inside it and its sign-offs are untouched.
"""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .. import limits
from ..errors import InputError, os_cause
from ..storage import read_file, sha256
from .folder import MANIFEST_FILE
from .manifest import (
    RESULT_FOLDERS,
    STAGING,
    Manifest,
    earlier_manifest,
    is_as_packed,
)
from .reader import hollow_kind

_FILES_NAMED = 10
_MOVE_THEM = "Choose another --out, or move them away first"


def check_destination(
    out: str, claim_ids: Collection[str], measured: bool, paths: Collection[str] = ()
) -> set[str]:
    """Refuse an `out` that cannot or must not be packed into. Nothing is written.

    `measured` says that a model run makes the new tables, and `paths` names other new files.
    Returns the paths, relative to `out`, that packing would replace or delete.
    """
    tables = _tables(claim_ids) if measured else set()
    with _naming(out):
        replaced = _replaceable(out, claim_ids, measured, {*tables, *paths})
    if os.path.lexists(os.path.join(out, MANIFEST_FILE)):
        return {MANIFEST_FILE, *replaced}
    return set()


def write_bundle(
    files: dict[str, bytes], out: str, claim_ids: Collection[str], measured: bool
) -> None:
    """Replace what `pack` wrote in `out` with `files`, and keep whatever else is there."""
    manifest = Manifest(
        claim_ids=frozenset(claim_ids),
        files={path: sha256(data) for path, data in files.items()},
        measured=frozenset(_tables(claim_ids) & files.keys() if measured else ()),
    )
    with _naming(out):
        _replaceable(out, claim_ids, measured, files)
        root = Path(out).resolve()
        with _folder_made(root), _locked(root, out), _staging_folder(root) as staging:
            staged = {path: _stage(staging, data) for path, data in files.items()}
            finished = _stage(staging, manifest.encode())
            # Staging takes time, in which a file may have been edited.
            replaced = _replaceable(out, claim_ids, measured, files)
            unfinished = _stage(staging, manifest._replace(replacing=replaced).encode())

            # Between the two manifests old and new files are mixed, and the first one says so.
            _move(unfinished, root / MANIFEST_FILE)
            _remove(root, replaced.keys() - files.keys(), files)
            for path, source in staged.items():
                _move(source, root / path)
            _move(finished, root / MANIFEST_FILE)


def _tables(claim_ids: Iterable[str]) -> set[str]:
    return {f"evidence/{claim_id}.csv" for claim_id in claim_ids}


@contextmanager
def _naming(out: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(out, f"cannot be written: {os_cause(error)}") from None


# What may be replaced


def _replaceable(
    out: str, claim_ids: Collection[str], measured: bool, new_paths: Collection[str]
) -> dict[str, str]:
    """The digest of each file that an earlier pack left, provided that none of them must be kept."""
    if not out:
        raise InputError("--out", "is empty; name a folder")
    earlier = earlier_manifest(out)
    root = Path(os.path.realpath(out))
    replaced = {}
    if earlier:
        present = {path for path in earlier.paths if os.path.lexists(root / path)}
        _refuse_lost_results(out, earlier, present, claim_ids, measured)
        digests = {path: _unedited_digest(root / path, earlier.digests(path)) for path in present}
        replaced = {path: digest for path, digest in digests.items() if digest}
        _refuse(out, "holds files that were edited after packing", present - replaced.keys())
    _refuse_obstacles(out, root, replaced, new_paths)
    return replaced


def _refuse(out: str, cause: str, paths: Collection[str], advice: str = _MOVE_THEM) -> None:
    if not paths:
        return
    names = ", ".join(sorted(paths)[:_FILES_NAMED])
    if len(paths) > _FILES_NAMED:
        names += f" and {len(paths) - _FILES_NAMED:,} more"
    raise InputError(out, f"{cause}, which packing would lose: {names}. {advice}")


def _refuse_lost_results(
    out: str, earlier: Manifest, present: set[str], claim_ids: Collection[str], measured: bool
) -> None:
    # One shared claim shows that this is the same bundle, with claims added, dropped or renamed.
    if earlier.claim_ids.isdisjoint(claim_ids):
        results = {path for path in present if path.startswith(RESULT_FOLDERS)}
        _refuse(out, "holds the results of other claims", results)
    measured_again = _tables(claim_ids) if measured else set()
    lost = (present & earlier.measured) - measured_again
    advice = f"{_MOVE_THEM}. To change a measured claim, run `experiment run` again"
    _refuse(out, "holds tables that a model run measured", lost, advice)


def _unedited_digest(file: Path, packed: set[str]) -> str | None:
    """The file's digest, or None if it holds something that `pack` did not write."""
    if file.resolve() != file or not file.is_file():
        return None
    data = read_file(str(file), limits.GRAPH_BYTES)
    if not packed or hollow_kind(data) or is_as_packed(data, packed):
        return sha256(data)
    return None


def _refuse_obstacles(
    out: str, root: Path, replaced: Collection[str], new_paths: Collection[str]
) -> None:
    """Each new file needs a free name, and each change a folder that can be written."""
    # By inode, since a disk that ignores case gives one file several names.
    ours = {(root / path).lstat().st_ino for path in replaced}
    folders = {_nearest_existing(root)}
    obstacles = set()
    for path in {*new_paths, *replaced} if _exists(root) else ():
        found = _nearest_existing(root / path)
        if found.lstat().st_ino in ours:
            folders.add(found.parent)
        elif found != root / path and found.is_dir() and found.resolve() == found:
            folders.add(found)
        else:
            obstacles.add(str(found.relative_to(root)))
    _refuse(out, "holds files that `pack` did not write", obstacles)
    for folder in folders:
        tempfile.TemporaryFile(dir=folder).close()


def _nearest_existing(path: Path) -> Path:
    while not _exists(path):
        path = path.parent
    return path


def _exists(path: Path) -> bool:
    """`Path.exists` also says no when it cannot tell, and a folder taken for new may be removed."""
    try:
        path.lstat()
    except FileNotFoundError, NotADirectoryError:
        return False
    return True


# Replacing it


@contextmanager
def _folder_made(root: Path) -> Iterator[None]:
    """Make the folder if it is new, and take it away again if writing fails."""
    made = [folder for folder in (root, *root.parents) if not _exists(folder)]
    try:
        root.mkdir(parents=True, exist_ok=True)
        yield
    except OSError, KeyboardInterrupt:
        if made:
            shutil.rmtree(root, ignore_errors=True)
        for parent in made[1:]:
            with suppress(OSError):  # another pack may be using it
                parent.rmdir()
        raise


@contextmanager
def _locked(root: Path, out: str) -> Iterator[None]:
    descriptor = os.open(root, os.O_RDONLY)
    try:
        with suppress(OSError):  # some network disks cannot lock a folder
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(out, "is being written by another `pack`") from None
        yield
    finally:
        os.close(descriptor)


@contextmanager
def _staging_folder(root: Path) -> Iterator[Path]:
    staging = root / STAGING
    shutil.rmtree(staging, ignore_errors=True)  # left by a pack that was killed
    try:
        staging.mkdir()
        yield staging
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _stage(staging: Path, data: bytes) -> Path:
    path = staging / os.urandom(8).hex()
    with path.open("xb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    return path


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileNotFoundError):
        shutil.copymode(target, source)
    os.rename(source, target)


def _remove(root: Path, paths: Iterable[str], new_paths: Iterable[str]) -> None:
    """Delete files, and the folders that this leaves empty and no new file needs."""
    needed = {folder for path in new_paths for folder in Path(path).parents}
    for path in paths:
        (root / path).unlink()
        for folder in Path(path).parents[:-1]:
            if folder not in needed:
                with suppress(OSError):
                    (root / folder).rmdir()
