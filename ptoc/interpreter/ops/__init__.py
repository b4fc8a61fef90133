"""Handlers of the ops that touch memory or machine state, a file for each family."""
