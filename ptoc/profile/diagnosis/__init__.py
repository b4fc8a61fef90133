"""Says what bounds each heavy operator, and what to fix first. Start at `diagnose.diagnose`."""
