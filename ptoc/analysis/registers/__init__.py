"""What vectors and masks hold, and who needs it. Start at `demand.py` and `terms.py`."""
