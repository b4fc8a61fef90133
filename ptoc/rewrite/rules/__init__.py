"""Peephole rules as data: their language, matcher and checker. Start at `applying.py`."""
