import warnings
from dataclasses import replace

import pytest

from tools.fuzz_parsers import TARGETS, fuzz


@pytest.mark.parametrize("name", TARGETS)
def test_mutated_inputs_are_read_or_refused(name):
    outcome = fuzz(TARGETS[name], 1000 if name == "ir" else 200, seed=0)
    assert outcome.findings == {}
    assert outcome.verdicts["accepted"]


def _spin(path):
    while True:
        pass


@pytest.mark.parametrize(
    ("read", "finding"),
    [
        (lambda path: {}[path], "KeyError"),
        (lambda path: warnings.warn("overflow", stacklevel=1), "UserWarning"),
        (_spin, "OutOfTime"),
    ],
)
def test_the_fuzzer_notices_a_broken_parser(read, finding):
    outcome = fuzz(replace(TARGETS["simulator-logs"], read=read), 1, seed=0, timeout=0.05)
    assert [summary.split()[0] for summary in outcome.findings] == [finding]
