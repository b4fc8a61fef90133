"""Private. The cube core: L1, L0A, L0B and L0C, the matrix unit and FixPipe."""

__all__: list[str] = []
