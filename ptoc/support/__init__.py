"""Errors, diagnostics and files, which every layer uses. Start at `errors.py`."""
