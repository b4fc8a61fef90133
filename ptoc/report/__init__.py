"""Private. Text, JSON, HTML and trace output."""

__all__: list[str] = []
