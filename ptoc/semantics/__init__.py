"""Private. What each op does to bytes, said once."""

__all__: list[str] = []
