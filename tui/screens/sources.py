"""From a finding to the file behind it."""

import os
import shlex
import signal
import subprocess

from textual.app import SuspendNotSupported

from circuit_review.core.errors import ReviewError
from circuit_review.core.locate import Locator
from circuit_review.core.review.check import Inspection
from circuit_review.core.storage import is_inside

from ..views.excerpt import excerpt
from ..views.lines import page
from .base import BaseScreen
from .dialogs import Viewer


def view_json(
    screen: BaseScreen, inspection: Inspection, file: str, pointer: str, line: int | None
) -> None:
    document = inspection.judgement.documents.get(file)
    # A secret's line, or a file that was never parsed.
    if document is None or (line and not pointer):
        screen.tell(
            "This place is not shown, since it may hold private text; e opens it in your editor."
        )
        return
    top = excerpt(document, pointer, 80)[1] - 8
    title = f"{file}:{line}" if line else file
    screen.app.push_screen(
        Viewer(title, lambda width, _: page(excerpt(document, pointer, width)[0]), top)
    )


def edit_file(
    screen: BaseScreen,
    bundle: str,
    inspection: Inspection,
    file: str,
    pointer: str,
    line: int | None,
) -> None:
    path = os.path.realpath(os.path.join(bundle, file))
    if not os.path.isfile(path) or not is_inside(path, bundle):
        screen.complain(
            ReviewError(f"{file} is not a file in the bundle, so there is nothing to open")
        )
        return
    if line is None and file in inspection.judgement.texts:
        line = Locator(inspection.judgement.texts[file]).line(
            tuple(int(s) if s.isdecimal() else s for s in pointer.split("/")[1:])
        )
    editor, failure = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi", False
    interrupt = signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C belongs to the editor
    try:
        with screen.app.suspend():
            try:  # caught inside, because `suspend` does not resume after an exception
                subprocess.run([*shlex.split(editor), *_place(editor, path, line or 1)])
            except OSError, ValueError, IndexError:
                failure = True
    except SuspendNotSupported:
        failure = True
    finally:
        signal.signal(signal.SIGINT, interrupt)
    if failure:
        screen.complain(ReviewError(f"the editor `{editor}` could not be started; set $EDITOR"))


def _place(editor: str, path: str, line: int) -> list[str]:
    name = os.path.basename(shlex.split(editor)[0])
    if name in ("code", "codium", "cursor"):
        return ["--goto", f"{path}:{line}"]
    return [f"{path}:{line}"] if name in ("subl", "zed") else [f"+{line}", path]
