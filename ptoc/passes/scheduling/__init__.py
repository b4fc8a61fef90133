"""Private. The parts of `--schedule`, which `--unroll` also uses."""

__all__: list[str] = []
