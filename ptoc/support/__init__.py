"""Private. Errors, diagnostics, text decoding and atomic writes."""

__all__: list[str] = []
