"""What ptoc knows of the chips. Start at `tables.py`; the built-in tables are in `builtin/`."""
