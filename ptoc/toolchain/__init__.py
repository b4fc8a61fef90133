"""`ptoc-ptoas`: the runs of `ptoas` around the optimizer.

Start at `build.py`. `_units.py` cuts the user's file into what each lowering run gets, and
`_kernels.py` optimizes what comes back. Only the latter imports xDSL.
"""
