"""`ptoc verify`: makes up inputs, and compares two kernels on them. Start at `api.py`."""
