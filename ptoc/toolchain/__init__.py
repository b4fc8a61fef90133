"""Private. Runs ptoc between two runs of the vendor's `ptoas`."""

__all__: list[str] = []
