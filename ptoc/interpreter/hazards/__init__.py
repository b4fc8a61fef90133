"""Finds what may go differently on a device than in a run in program order.

Start at `races.py`, which judges each access against the earlier ones. `vector_order.py` says what
keeps the accesses of one vecscope in order, `register_flow.py` which bytes of a load can reach
memory, and `protocol.py` how flags and locks may be used. Passes are judged by these checks, so
nothing here comes from `ptoc.analysis`.
"""
