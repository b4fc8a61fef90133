"""Hazards in what ptoas lowered are logged, and what is still safe is done."""

from tests.toolchain import kernels

STORE = "pto.vsts %y, %ub[%c0], %all : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>"
RELOAD = "%z = pto.vlds %ub[%c0] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>"
WITHOUT_MEM_BAR = kernels.module(
    kernels.function().replace(STORE, "\n".join([STORE, RELOAD, STORE.replace("%y", "%z")]))
)
RACY = kernels.module(kernels.function().replace("<PIPE_V>, <PIPE_MTE3>", "<PIPE_V>, <PIPE_MTE2>"))


def test_a_fault_is_logged_with_its_place_and_whether_it_was_repaired(build):
    done = build(WITHOUT_MEM_BAR, PTOC_STRICT=1)
    assert (done.status, done.stderr) == (0, "")
    assert "@absolute: a fault in ptoas's output, repaired: lowered.mlir:" in done.log
    assert (
        "output, not repaired: lowered.mlir:" in build(WITHOUT_MEM_BAR, PTOC_PASSES="scope-cse").log
    )


def test_a_race_leaves_the_flags_alone_and_the_vector_code_optimized(build):
    done = build(RACY, PTOC_PASSES="O3", PTOC_STRICT=1)
    assert "not repaired" in done.log and "from PIPE_V to PIPE_MTE3 [race]" in done.log
    assert "pto.vexp" not in done.output
    assert done.output.count("_flag") == RACY.count("_flag")


def test_a_sound_kernel_has_no_such_line(build):
    assert "fault" not in build().log
