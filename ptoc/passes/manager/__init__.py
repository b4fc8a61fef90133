"""Runs, checks and scores passes. Start at `api.py`; `pipeline.py` is `-O`."""
