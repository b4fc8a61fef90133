"""Turns a plan into VPTO kernels. Start at `module.emit`."""
