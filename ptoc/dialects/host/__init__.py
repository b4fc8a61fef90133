"""MLIR's own dialects, where xDSL reads, checks or prints them otherwise than MLIR does."""
