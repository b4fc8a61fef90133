"""Private. Tests whether two kernels give the same bytes."""

__all__: list[str] = []
