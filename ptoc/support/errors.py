"""The exceptions that the library raises."""

from collections.abc import Iterable

from ptoc.support.diagnostics import Diagnostic, Location


class Error(Exception):
    """The base of every error that ptoc raises. `str()` gives the whole diagnostic."""

    def __init__(
        self, message: str, location: Location | None = None, notes: Iterable[Diagnostic] = ()
    ) -> None:
        super().__init__(message)
        self.diagnostic = Diagnostic("error", message, location, tuple(notes))

    def __str__(self) -> str:
        return str(self.diagnostic)


class InputError(Error):
    """A file, text or argument that ptoc refuses."""


class OutputError(Error):
    """A file that could not be written. What was there before is unchanged."""
