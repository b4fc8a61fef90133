"""Private. Modelled cycles and the component roofline."""

__all__: list[str] = []
