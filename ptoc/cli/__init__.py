"""Private. The commands: arguments in, one API call, a report out."""

__all__: list[str] = []
