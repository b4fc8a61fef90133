"""Reads a question in words as one of the fixed queries. Start at `interpret.interpret`."""
