"""Passes."""

__all__: list[str] = []
