"""Private. Runs kernels: memories, pipes, control flow and hazards."""

__all__: list[str] = []
