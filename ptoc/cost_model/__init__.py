"""Modelled cycles and the component roofline. Start at `api.py`."""
