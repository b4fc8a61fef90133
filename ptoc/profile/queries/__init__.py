"""A module for each question about a capture. Those about elapsed time share `timeline`."""
