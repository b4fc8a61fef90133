"""Runs the real `ptoas` that PTOC_PTOAS names. Tests that need it skip where it is not set."""

import os
import subprocess

import pytest

PTOAS = os.environ.get("PTOC_PTOAS")
EMITTERS = {"default": [], "cann-9": ["--cann-output-version=9.0.0"]}

needs_ptoas = pytest.mark.skipif(not PTOAS, reason="needs a real ptoas 0.60 in PTOC_PTOAS")


def run_ptoas(text, *flags):
    return subprocess.run([PTOAS, *flags], input=text, capture_output=True, text=True, timeout=600)


def compiled(text, *flags):
    done = run_ptoas(text, *flags)
    assert done.returncode == 0, done.stderr
    return done.stdout
