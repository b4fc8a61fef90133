"""The op tables, a file for each chapter of the ISA manual. `lookup.py` finds an op."""
