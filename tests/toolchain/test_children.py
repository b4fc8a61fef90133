"""Files with several child modules, and mixed kernels."""

import pytest

import ptoc
from tests.shared_data import SHARED, needs_shared
from tests.toolchain import kernels
from tests.toolchain.conftest import PTODSL_FLAGS

CUBE = 'pto.backend = "vpto", pto.kernel_kind = #pto.kernel_kind<cube>'
EMITC = kernels.module("func.func @other() { pto.tabs ins() outs() }", 'pto.backend = "emitc"')


def child(name, **options):
    return kernels.module(kernels.function(name, **options))


def cube_half(name):
    function = f"func.func @{name}(%gm: !pto.ptr<f32, gm>) attributes {{pto.entry}} {{"
    return kernels.module(f"{function}\npto.barrier <PIPE_M>\nreturn }}", CUBE)


def children_of(text):
    return [
        [op.sym_name.data for op in module.walk() if op.name == "func.func"]
        for module in ptoc.parse(text).ops
    ]


@pytest.mark.parametrize("join", [kernels.container, lambda *children: "".join(children)])
def test_each_child_is_lowered_flat_and_all_are_built_together(build, join):
    done = build(join(child("a"), child("b")), PTOC_STRICT=1)
    assert done.kinds == ["lower", "lower", "back-end"]
    for call, name in zip(done.calls, "ab", strict=False):
        assert [op.sym_name.data for op in ptoc.parse(call["input"]).ops] == [name]
        assert "--enable-insert-sync" in call["arguments"]
    assert children_of(done.output) == [["a"], ["b"]] and "pto.vexp" not in done.output
    assert "--enable-insert-sync" not in done.calls[-1]["arguments"]
    assert "pto.backend" not in ptoc.parse(done.output).attributes


def test_the_flag_that_has_children_compiled_apart_reaches_the_last_run(build):
    done = build(
        kernels.module(child("a") + child("b"), 'pto.backend = "vpto"'), ["--pto-backend=vpto"]
    )
    assert done.kinds == ["lower", "lower", "back-end"]
    assert "--pto-backend=vpto" in done.calls[-1]["arguments"]


def test_a_child_that_stays_source_still_gets_its_synchronization(build):
    done = build(kernels.container(EMITC, child("a")), PTOC_STRICT=1)
    assert done.kinds == ["lower", "back-end"]
    assert EMITC in done.output and "pto.vexp" not in done.output
    assert done.calls[-1]["arguments"][:3] == list(PTODSL_FLAGS)
    assert "module 1: the back end is not VPTO" in done.log


def test_a_child_that_would_be_synchronized_twice_stays_source(build):
    reader = kernels.module("""func.func @a(%gm: !pto.ptr<f32, gm>, %x: f32) {
      %c0 = arith.constant 0 : index
      pto.store_scalar %x, %gm[%c0] : !pto.ptr<f32, gm>, f32
      return }""")
    done = build(kernels.container(EMITC, reader, child("b")), ["--enable-bufid_sync"])
    assert reader in done.output and "pto.vexp" not in done.output


def test_trouble_in_one_child_leaves_the_others_optimized(build):
    unreadable = kernels.module("func.func @broken() { pto.vadd %nothing }")
    done = build(kernels.container(child("a"), unreadable))
    assert done.status == 0 and "warning: module 2: lowered-2.mlir:" in done.stderr
    assert unreadable in done.output and "pto.vexp" not in done.output


def test_children_that_share_a_buffer_stay_source(build):
    owner = kernels.module('func.func @owner() { pto.reserve_buffer {name = "b"} }')
    peer = kernels.module("func.func @peer() { pto.import_reserved_buffer {peer_func = @owner} }")
    done = build(kernels.container(owner, child("a"), peer), PTOC_STRICT=1)
    assert done.kinds == ["lower", "back-end"] and owner in done.output and peer in done.output


def test_a_function_that_another_child_calls_keeps_its_pipes_and_ub(build):
    callee = child("callee").replace("{pto.entry}", '{pto.visibility = "external"}')
    log = build(kernels.container(child("a"), callee), PTOC_PASSES="O3").log
    assert [line.count("another module may call it") for line in log.splitlines()] == [0, 1]


def test_the_halves_of_one_kernel_are_lowered_together(build):
    text = kernels.module(cube_half("mixed") + child("mixed"), 'pto.backend = "vpto"')
    done = build(text, PTOC_STRICT=1, flags=["--pto-arch=a5"])
    assert done.kinds == ["lower", "back-end"] and done.calls[0]["input"] == text
    assert "pto.vexp" not in done.output and "PIPE_M>" in done.output


def test_a_child_that_lowers_to_two_halves_stays_one_child(build, folder):
    halves = kernels.module(cube_half("mixed") + child("mixed"), 'pto.backend = "vpto"')
    (folder / "halves.txt").write_text(halves)
    done = build(kernels.container(child("a"), child("b")), [], STAND_IN_LOWERED="halves.txt")
    assert children_of(done.output) == [["mixed", "mixed"]] * 2 and "pto.vexp" not in done.output


@needs_shared
def test_a_mixed_reference_kernel_keeps_its_signals(build):
    text = (SHARED / "corpus/cv-mixed--fixpipe-relu-ub-cv/lowered.mlir").read_text()
    done = build(text, PTOC_STRICT=1)
    assert done.kinds == ["lower", "back-end"]
    assert done.output.count("_intra_block") == text.count("_intra_block") > 0
