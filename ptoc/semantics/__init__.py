"""What each op does to bytes, said once. Start at `kinds.py` and `describe.py`."""
