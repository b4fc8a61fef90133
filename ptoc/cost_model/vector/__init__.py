"""Times one vecscope on the out-of-order vector core. Start at `scope.py`."""
