"""The `pto` dialect: its types, attributes and ops. Start at `spec.py`, an op table's row."""
