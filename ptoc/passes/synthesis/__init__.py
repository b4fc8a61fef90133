"""Private. Finds the cheapest sequence that puts given terms in given bytes."""

__all__: list[str] = []
