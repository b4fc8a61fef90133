"""Random well-typed programs, put through every pass and checked in the interpreter."""
