"""Results as text, JSON, HTML and traces, a file for each report."""
