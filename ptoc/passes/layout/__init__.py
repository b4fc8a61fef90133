"""Private. The rewrites of `--layout` that change what is computed, not only where it lies."""

__all__: list[str] = []
