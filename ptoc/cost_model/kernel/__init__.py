"""Times a whole kernel: its pipes, transfers and waits. Start at `launch.py`."""
