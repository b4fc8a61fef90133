"""The real ptoas takes every reference kernel after -O that it took before, and keeps it right."""

import hashlib
import os
import shutil

import pytest

import ptoc
from tests.cases import check_case
from tests.shared_data import shared_paths
from tests.toolchain.real_ptoas import EMITTERS, PTOAS, needs_ptoas, run_ptoas

pytestmark = needs_ptoas


@pytest.fixture
def ptoas(cache):
    """Gives the status and output of a run. These are kept, as most repeat in the next sweep."""
    program = os.stat(shutil.which(PTOAS))

    def run(text, *flags):
        identity = repr((PTOAS, program.st_mtime_ns, flags, text))
        key = f"ptoas/{hashlib.sha256(identity.encode()).hexdigest()}"
        if (result := cache.get(key, None)) is None:
            done = run_ptoas(text, *flags)
            vpto = done.stdout if "--emit-vpto" in flags else ""
            result = [done.returncode, done.stderr[:4000] if done.returncode else vpto]
            cache.set(key, result)
        return result

    return run


@pytest.mark.parametrize(
    "path", shared_paths("corpus/*/lowered.mlir") + shared_paths("dead-parts/*/lowered.mlir")
)
def test_optimized_kernel_survives_the_second_run(path, ptoas):
    original = path.read_text()
    emitters = [["--emit-vpto-llvm-ir", *flags] for flags in EMITTERS.values()]
    emitters = [flags for flags in emitters if ptoas(original, *flags)[0] == 0]
    if not emitters:
        pytest.skip("ptoas does not take it to LLVM IR as it stands")

    optimized = ptoc.optimize(path).text
    for flags in emitters:
        status, complaint = ptoas(optimized, *flags)
        assert status == 0, f"{flags}: {complaint}"

    status, second_run = ptoas(optimized, "--emit-vpto")
    assert status == 0, second_run
    check_case(path.parent, second_run)
