"""The failures that users can act on."""


class ReviewError(Exception):
    """The job cannot be done; the message says why."""


class InputError(ReviewError):
    """A file cannot be used."""

    def __init__(self, file: str, cause: str, line: int | None = None) -> None:
        super().__init__(file, cause, line)
        self.file, self.cause, self.line = file, cause, line

    def __str__(self) -> str:
        return (
            f"{self.file}:{self.line}: {self.cause}" if self.line else f"{self.file}: {self.cause}"
        )


class RefusedError(ReviewError):
    """The input was understood, and the answer is no."""


def os_cause(error: OSError) -> str:
    """The system's reason, without the absolute path that `str(error)` would add."""
    return (error.strerror or "input/output error").lower()
