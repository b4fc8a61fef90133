"""What integers and pointers hold. Start at `integers.py`."""
