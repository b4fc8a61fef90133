"""The parser and the printer of whole files. Start at `parser.py`."""
