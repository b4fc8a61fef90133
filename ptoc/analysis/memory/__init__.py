"""Which bytes an access touches, and which accesses meet. Start at `addresses.py`."""
