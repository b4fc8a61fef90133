"""Loads each of the profiler's formats into a `Capture`. Start at `discover.discover`."""
