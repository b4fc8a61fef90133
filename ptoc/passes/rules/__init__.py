"""Private. Peephole rules as data: their language, the matcher, and the checker."""

__all__: list[str] = []
