"""`ptoc verify`: makes up inputs, and compares two kernels on them. Start at `api.py`.

`_trials.py` decides what is tried. `_search.py` chooses scalars, with the forecasts of
`_dry_run.py`; `_inputs.py` adds data; `_sampler.py` runs BEFORE; and `_judge.py` runs AFTER.
"""
