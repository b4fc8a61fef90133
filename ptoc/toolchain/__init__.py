"""`ptoc-ptoas`: the two runs of `ptoas` around the optimizer. Start at `build.py`."""
