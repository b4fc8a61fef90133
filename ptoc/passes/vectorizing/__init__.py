"""Private. The parts of `--vectorize`."""

__all__: list[str] = []
