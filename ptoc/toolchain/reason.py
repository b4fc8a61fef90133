"""Words for whatever stopped ptoc, to go inside a warning."""

from ptoc.support.errors import Error


def reason_for(error: Exception) -> str:
    if isinstance(error, Error):
        place = error.diagnostic.location
        return f"{place}: {error.diagnostic.message}" if place else error.diagnostic.message
    if isinstance(error, OSError):
        return str(error)
    return f"internal error in ptoc ({type(error).__name__}: {error})"
