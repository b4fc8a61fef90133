"""Runs kernels and finds their hazards. Start at `api.py`, then `program.py`."""
