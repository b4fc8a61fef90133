"""Which of AFTER's hazards `verify` calls new."""

import pytest

import ptoc
from tests.equivalence.kernels import COPY, kernel

BARRIER = 'pto.mem_bar "VV_ALL"\n'
CONSTANTS = """%c128 = arith.constant 128 : index
  %there = arith.constant 8192 : i64
  %tmp = pto.castptr %there : i64 -> *f32"""


def stage(op, source, target, at):
    name = f"%{op}{at.removeprefix('%')}"
    return f"""{name}_in = pto.vlds {source}[{at}] : *f32 -> $f32
        {name} = pto.{op} {name}_in, %all : $f32, ?32 -> $f32
        pto.vsts {name}, {target}[{at}], %all : $f32, *f32, ?32
        """


def loop(body):
    return f"scf.for %i = %c0 to %c128 step %c64 {{\n{body}}}\n"


def chain(at):
    return stage("vneg", "%src", "%tmp", at), stage("vabs", "%tmp", "%dst", at)


def tiled(body):
    return kernel(body, prologue=CONSTANTS)


def moved(text):
    return text.replace("constant 8192", "constant 16384").replace("constant 4096", "constant 8192")


SEPARATE = tiled("".join(map(loop, chain("%i"))))
FUSED = tiled(loop("".join(chain("%i"))))
UNROLLED = tiled("".join([*chain("%c0"), *chain("%c64")]))


@pytest.mark.parametrize("after", [FUSED, UNROLLED])
def test_a_missing_barrier_is_not_new_after_fusing_unrolling_or_moving(after):
    assert "hazards of its own (mem-bar)" in str(verdict := ptoc.verify(SEPARATE, after, trials=4))
    assert verdict and ptoc.verify(SEPARATE, moved(after), observe="gm", trials=4)


@pytest.mark.parametrize("observe", ["all", "gm"])
def test_a_lost_barrier_is_new_on_bytes_that_had_a_hazard_at_another_time(observe):
    def reusing(barrier):
        first = loop(stage("vexp", "%src", "%tmp", "%i")) + loop(
            stage("vsqrt", "%tmp", "%src", "%i")
        )
        return tiled(first + BARRIER + barrier.join(map(loop, chain("%i"))))

    after = moved(reusing("")) if observe == "gm" else reusing("")
    assert ptoc.verify(reusing(BARRIER), after, observe=observe).cause == "hazard"


def test_a_race_the_other_way_round_is_new():
    flags = [line for line in COPY.splitlines() if "<PIPE_MTE2>" in line]
    copy_in = next(line for line in COPY.splitlines() if "copy_gm_to_ubuf" in line)
    racy = COPY.replace("\n".join(flags), "")
    back = "\n".join(flags).replace("<PIPE_MTE2>, <PIPE_V>", "<PIPE_V>, <PIPE_MTE2>")
    before, after = (
        racy.replace("  return", f"{order}\npto.barrier <PIPE_MTE2>\n{copy_in}\n  return")
        for order in (back, "")
    )
    assert ptoc.verify(before, after, no_alias=True).cause == "hazard"


def broadcast(offset, dist="NORM"):
    return kernel(
        f"""%at = arith.constant {offset} : index
        %row = pto.vlds %src[%at] {{dist = "{dist}"}} : *f32 -> $f32
        %y = pto.vdup %row, %all {{position = "LOWEST"}} : $f32, ?32 -> $f32
        store %y""".replace("%row", "%line")
    )


def test_a_misaligned_before_is_tested_by_the_bytes_that_it_names():
    verdict = ptoc.verify(broadcast(3), broadcast(3, "BRC_B32"), trials=2)
    assert verdict and "warning: BEFORE is misaligned in 1 op, at line 22" in str(verdict)
    assert ptoc.verify(broadcast(3), broadcast(3), trials=2)
    assert ptoc.verify(broadcast(3), broadcast(4, "BRC_B32")).cause == "bytes"


def test_a_new_misalignment_is_refused_even_beside_an_old_one():
    assert ptoc.verify(broadcast(3, "BRC_B32"), broadcast(3)).cause == "fault"
    second = broadcast(3).replace("%src[%c0]", "%src[%c1]")
    verdict = ptoc.verify(broadcast(3), second)
    assert verdict.cause == "fault" and "[misaligned]" in str(verdict)


def test_unwritten_bytes_that_reach_gm_may_move_with_their_buffer():
    half = kernel("""%half = pto.pset_b32 "PAT_H" : ?32
        pto.vsts %x, %dst[%c0], %half : $f32, *f32, ?32""")
    assert ptoc.verify(half, moved(half), observe="gm", trials=4)
    assert not ptoc.verify(COPY, moved(half), observe="gm", trials=4)
