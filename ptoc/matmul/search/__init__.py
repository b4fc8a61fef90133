"""Finds the fastest tiling that the pins allow. Start at `planner.rank`."""
