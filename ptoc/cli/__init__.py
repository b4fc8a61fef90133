"""The commands: arguments in, a call to the library, a report out. Start at `main.py`."""
