"""Orders the instructions of a block to hide their latency. Start at `reorder.py`."""
