"""Private. The syntax and verifiers of the `pto` dialect."""

__all__: list[str] = []
