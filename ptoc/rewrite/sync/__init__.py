"""Replaces a kernel's flags, locks and barriers by those that its dependences need.

Start at `synchronize` in `emit.py`. `_placement.py` chooses the flag pairs and barriers, and
`_events.py` fits them into the hardware's event ids.
"""
