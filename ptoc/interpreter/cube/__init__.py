"""The cube core: L1, L0, the matrix unit and FixPipe. `ops.py` lists its handlers."""
