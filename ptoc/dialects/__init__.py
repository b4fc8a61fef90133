"""Reads, checks and prints IR. Start at `api.py`; the ops are the tables of `pto/isa/`."""
