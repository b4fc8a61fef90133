"""Private. The parts of `--memory-opt`."""

__all__: list[str] = []
