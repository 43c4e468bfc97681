"""Where sign-offs are kept."""

import os
from typing import NamedTuple

from ..bundle.folder import SIGNOFFS
from ..errors import InputError
from ..privacy import redact
from ..storage import is_inside


class Store(NamedTuple):
    """Where sign-offs are kept, and whose keys count."""

    folder: str | None = None
    allowed_signers: str | None = None

    def folder_for(self, bundle: str) -> str:
        """Where a new sign-off goes."""
        own = os.path.join(bundle, SIGNOFFS)
        if self.folder is None and os.path.islink(own):
            raise InputError(own, "is a link; name the real folder with --signoffs")
        if self.folder and is_inside(self.folder, bundle) and not is_inside(self.folder, own):
            raise InputError(
                self.folder, "lies inside the bundle, whose digest a sign-off there would change"
            )
        return self.folder or own

    def folders_to_read(self, bundle: str) -> dict[str, bool]:
        """Each folder, and whether other bundles may share it."""
        folders = {os.path.realpath(self.folder_for(bundle)): True}
        own = os.path.join(bundle, SIGNOFFS)
        if not os.path.islink(own):  # naming another folder must not hide a rejection
            folders[os.path.realpath(own)] = False
        return folders


def subject_name(bundle: str) -> str:
    name = os.path.basename(os.path.realpath(bundle))
    return redact(name.encode("utf-8", "replace").decode())
