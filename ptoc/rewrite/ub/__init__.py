"""Plans where a kernel's buffers lie in UB, and moves them there.

`layout.py` chooses the addresses, and `relocation.py` rewrites the pointers.
"""
