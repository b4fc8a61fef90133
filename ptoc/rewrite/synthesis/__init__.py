"""Finds the cheapest ops that put given terms in given bytes. Start at `sweeps.py`."""
