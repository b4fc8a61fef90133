"""The state of a launch, and an op's way into memory. Start at `machine.py`."""
