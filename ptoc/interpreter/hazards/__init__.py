"""Which accesses are ordered, and what is reported if not. Start at `findings.py`."""
