"""Proves that two kernels leave the same bytes and that the second has no new hazard.

Start at `api.py`, then `_search.py`, which decides what to run. `_machine.py` runs a kernel on the
symbols of `_terms.py`; `_comparison.py` and `_ordering.py` judge the two runs.
"""
