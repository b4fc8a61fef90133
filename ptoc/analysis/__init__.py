"""Analyses."""

__all__: list[str] = []
