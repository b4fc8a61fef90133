"""What `verify` calls the same, and what it calls different."""

import numpy as np
import pytest

import ptoc
from ptoc.equivalence.testing.api import ROUNDING_TOLERANCE, find_hazards
from ptoc.interpreter.program import Program
from tests.equivalence.kernels import COPY, kernel, with_scalar

AS_BITS = "%b = pto.vbitcast %y : $f32 -> $ui32\n store %b"


def without(word, text):
    return "\n".join(line for line in text.splitlines() if word not in line)


def test_a_kernel_agrees_with_itself_and_the_verdict_claims_no_proof():
    verdict = ptoc.verify(COPY, COPY)
    assert verdict.same and verdict.trials == 32 and verdict.case is None
    assert "tested" in str(verdict) and "prove" not in str(verdict)


def test_adding_zero_changes_negative_zero():
    verdict = ptoc.verify(COPY, with_scalar("vadds", "0.0"))
    assert verdict.cause == "bytes"
    assert "BEFORE: -0.0 (0x80000000)" in str(verdict)
    assert "AFTER:  0.0 (0x00000000)" in str(verdict)


@pytest.mark.parametrize(
    ("name", "literal", "element"),
    [
        ("vmins", "0x7F7FFFFF", "f32"),
        ("vmaxs", "0xFF7FFFFF", "f32"),
        ("vmaxs", "-2147483647", "si32"),
        ("vmins", "2147483646", "si32"),
    ],
)
def test_a_change_to_one_extreme_value_is_found(name, literal, element):
    identity = kernel("store %x", element, element)
    assert not ptoc.verify(identity, with_scalar(name, literal, element=element))


def test_a_change_at_a_threshold_that_the_kernel_names_is_found():
    def picking(mode):
        return kernel(f"""%t = arith.constant 1234.5 : f32
            %m = pto.vcmps %x, %t, %all, "{mode}" : $f32, f32, ?32 -> ?32
            %y = pto.vneg %x, %m : $f32, ?32 -> $f32
            store %y""")

    assert not ptoc.verify(picking("lt"), picking("le"))


def test_a_nan_may_get_another_payload():
    scaled = with_scalar("vmuls", "1.0")
    assert ptoc.verify(scaled, COPY) and ptoc.verify(COPY, scaled)


def test_the_payload_of_a_computed_nan_may_reach_an_integer():
    unscaled = kernel(AS_BITS.replace("%y", "%x"), target="ui32")
    assert ptoc.verify(with_scalar("vmuls", "1.0", AS_BITS, target="ui32"), unscaled)


def test_a_nan_may_not_become_a_number():
    flushed = kernel("""%m = pto.vcmp %x, %x, %all, "eq" : $f32, $f32, ?32 -> ?32
        %y = pto.vmax %x, %x, %m : $f32, $f32, ?32 -> $f32
        store %y""")
    assert not ptoc.verify(with_scalar("vmuls", "1.0"), flushed)


@pytest.mark.parametrize("target", ["si32", "f32"])
def test_integers_that_look_like_nans_are_not_excused(target):
    """-2 and -3 are both NaNs as floats, and the kernels differ in nothing else."""

    def constant(number):
        return kernel(
            f"""%s = arith.constant {number} : i32
            %y = pto.vdup %s, %all : i32, ?32 -> $si32
            %b = pto.vbitcast %y : $si32 -> ${target}
            store %b""",
            target=target,
        )

    assert not ptoc.verify(constant(-2), constant(-3))


@pytest.mark.parametrize(
    "move",
    [
        "%c, %d = pto.vintlv %b, %b : $f32, $f32 -> $f32, $f32",
        "%c = pto.vsel %b, %b, %all : $f32, $f32, ?32 -> $f32",
        "%c = pto.vor %b, %b, %all : $f32, $f32, ?32 -> $f32",
    ],
)
def test_moving_an_integer_as_a_float_does_not_make_it_one(move):
    def constant(number):
        return kernel(f"""%s = arith.constant {number} : i32
            %y = pto.vdup %s, %all : i32, ?32 -> $si32
            %b = pto.vbitcast %y : $si32 -> $f32
            {move}
            store %c""")

    assert not ptoc.verify(constant(-2), constant(-3))
    moved = kernel(f"{move.replace('%b', '%x')}\n store %c")
    assert ptoc.verify(moved, with_scalar("vmuls", "1.0", f"{move.replace('%b', '%y')}\n store %c"))


def test_integers_may_not_pass_through_float_arithmetic():
    through_floats = kernel(
        """%f = pto.vbitcast %x : $ui32 -> $f32
        %y = pto.vmax %f, %f, %all : $f32, $f32, ?32 -> $f32
        """
        + AS_BITS,
        "ui32",
        "ui32",
    )
    assert not ptoc.verify(kernel("store %x", "ui32", "ui32"), through_floats)


def test_a_tolerance_admits_rounding_and_nothing_more():
    divided = kernel("""%s = arith.constant 3.0 : f32
        %d = pto.vdup %s, %all : f32, ?32 -> $f32
        %y = pto.vdiv %x, %d, %all : $f32, $f32, ?32 -> $f32
        store %y""")
    by_reciprocal = with_scalar("vmuls", "0.3333333")
    assert not ptoc.verify(divided, by_reciprocal)
    verdict = ptoc.verify(divided, by_reciprocal, tolerance=ROUNDING_TOLERANCE)
    assert verdict and "beyond a tolerance" in str(verdict)
    assert not ptoc.verify(divided, with_scalar("vmuls", "0.35"), tolerance=ROUNDING_TOLERANCE)


def test_a_tolerance_leaves_integer_arithmetic_exact():
    one, two = (with_scalar("vadds", number, element="si32") for number in (1, 2))
    assert not ptoc.verify(one, two, tolerance=0.5)


def test_ub_that_never_reaches_gm_is_compared():
    extra = kernel("store %x\n pto.vsts %x, %dst[%c64], %all : $f32, *f32, ?32")
    verdict = ptoc.verify(COPY, extra)
    assert "byte 4352 of UB" in str(verdict) and "left as it was" in str(verdict)


def test_observing_gm_ignores_where_a_kernel_keeps_its_data():
    moved = COPY.replace("constant 4096", "constant 8192")
    assert not ptoc.verify(COPY, moved)
    assert "no difference in GM" in str(ptoc.verify(COPY, moved, observe="gm"))
    assert ptoc.verify(moved, with_scalar("vadds", "1.0"), observe="gm").cause == "bytes"
    assert ptoc.verify(moved, without("<PIPE_MTE2>", COPY), observe="gm").cause == "hazard"


def test_storing_zeros_over_unwritten_ub_is_found():
    zeroing = kernel("""store %x
        %z = pto.vxor %x, %x, %all : $f32, $f32, ?32 -> $f32
        pto.vsts %z, %dst[%c64], %all : $f32, *f32, ?32""")
    assert not ptoc.verify(zeroing, COPY)


def test_a_lost_flag_is_a_new_hazard_and_an_old_one_is_not():
    racy = without("<PIPE_MTE2>", COPY)
    assert ptoc.verify(COPY, racy).cause == "hazard"
    assert ptoc.verify(racy, COPY)
    assert "hazards of its own (race)" in str(ptoc.verify(racy, racy, trials=1))
    assert [hazard.kind for hazard in find_hazards(racy)] == ["race"]
    assert not find_hazards(COPY)


def test_a_second_race_is_new_beside_an_old_one():
    racy = without("<PIPE_MTE2>", COPY)
    worse = without("_flag", racy)
    assert ptoc.verify(racy, worse).cause == "hazard"


def test_a_race_between_other_pipes_is_new_on_the_same_bytes():
    in_place = kernel("store %x").replace("constant 4096", "constant 0")
    racy = without("<PIPE_MTE2>", in_place)
    worse = without("_flag", racy)
    assert ptoc.verify(racy, worse).cause == "hazard"


def test_a_load_may_read_unwritten_bytes_that_it_does_not_store():
    def loading(offset, dist, mask):
        """The 128 elements from GM end within a whole load at 96."""
        return kernel(f"""%at = arith.constant {offset} : index
            %none = pto.pset_b32 "PAT_ALLF" : ?32
            %y = pto.vlds %src[%at] {{dist = "{dist}"}} : *f32 -> $f32
            store %x
            pto.vsts %y, %dst[%c0], {mask} : $f32, *f32, ?32""")

    tail = loading(96, "NORM", "%none")
    assert ptoc.verify(tail, loading(128, "BRC_B32", "%none"))
    assert ptoc.verify(tail, loading(128, "BRC_B32", "%all")).cause == "bytes"


def test_unwritten_tails_that_are_stored_together_may_change_places():
    def storing(first, second):
        return kernel(
            f"""%c96 = arith.constant 96 : index
            %c256 = arith.constant 256 : index
            %half = pto.pset_b32 "PAT_H" : ?32
            pto.vsts %x, %src[%c256], %half : $i32, *i32, ?32
            pto.mem_bar "VST_VLD"
            %a = pto.vlds %src[%c96] : *i32 -> $i32
            %b = pto.vlds %src[%c256] : *i32 -> $i32
            %y = pto.vadd {first}, {second}, %all : $i32, $i32, ?32 -> $i32
            store %y""",
            "i32",
            "i32",
        )

    assert ptoc.verify(storing("%a", "%b"), storing("%b", "%a"))
    assert ptoc.verify(storing("%a", "%b"), storing("%b", "%b")).cause == "bytes"


def test_a_tail_that_only_after_lets_reach_a_store_is_a_new_hazard():
    def zeros_from(operand):
        return kernel(
            f"""%c96 = arith.constant 96 : index
            %tail = pto.vlds %src[%c96] : *i32 -> $i32
            %y = pto.vsub {operand}, {operand}, %all : $i32, $i32, ?32 -> $i32
            store %y""",
            "i32",
            "i32",
        )

    assert ptoc.verify(zeros_from("%x"), zeros_from("%tail")).cause == "hazard"


def test_a_lost_barrier_is_a_new_hazard():
    fenced = kernel("""pto.vsts %x, %dst[%c64], %all : $f32, *f32, ?32
        pto.mem_bar "VST_VLD"
        %y = pto.vlds %dst[%c64] : *f32 -> $f32
        store %y""")
    verdict = ptoc.verify(fenced, fenced.replace('pto.mem_bar "VST_VLD"', ""))
    assert verdict.cause == "hazard" and "[mem-bar]" in str(verdict)


def test_a_dependence_that_one_branch_loses_is_a_new_hazard():
    def overwriting(otherwise):
        body = f"""%none = pto.pset_b32 "PAT_ALLF" : ?32
            %s = arith.constant 0.0 : f32
            %y = scf.if %on -> ($f32) {{
              scf.yield %x : $f32
            }} else {{
              %z = {otherwise}
              scf.yield %z : $f32
            }}
            pto.vsts %y, %src[%c0], %all : $f32, *f32, ?32
            store %x"""
        return kernel(body, arguments=", %on: i1")

    masked = overwriting("pto.vabs %x, %none : $f32, ?32 -> $f32")
    assert ptoc.verify(masked, overwriting("pto.vbr %s : f32 -> $f32")).cause == "hazard"


def test_reading_further_into_gm_is_a_new_hazard():
    further = COPY.replace("%one, %rows,", "%one, %more,").replace(
        "  %false =", "  %more = arith.constant 544 : i64\n  %false ="
    )
    assert not ptoc.verify(COPY, further)
    assert not ptoc.verify(COPY, further, args={"in": np.zeros(128, np.float32)})


def test_a_fault_of_after_is_a_difference():
    verdict = ptoc.verify(COPY, COPY.replace("%src[%c0]", "%src[%c1]"))
    assert verdict.cause == "fault" and "[misaligned]" in str(verdict)


def test_returned_values_are_compared():
    text = "func.func @f(%a: i32) -> i32 {\n %b = arith.addi %a, %a : i32\n return %b : i32\n}"
    assert ptoc.verify(text, text)
    assert ptoc.verify(text, text.replace("addi", "muli")).cause == "result"


def test_returned_masks_are_compared():
    text = """func.func @f() -> !pto.mask<b32> {
      %m = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>
      return %m : !pto.mask<b32>
    }"""
    assert ptoc.verify(text, text)
    assert ptoc.verify(text, text.replace("PAT_ALL", "PAT_H")).cause == "result"


def test_the_failing_input_is_shrunk_and_shows_the_difference():
    after = with_scalar("vmaxs", "-5.0")
    case = ptoc.verify(COPY, after).case
    assert np.count_nonzero(case.args[0]) == 1 and not case.ub.any()
    outputs = []
    for text in (COPY, after):
        arguments = [array.copy() for array in case.args]
        ptoc.run(text, *arguments)
        outputs.append(arguments[1])
    assert outputs[0].min() < outputs[1].min() == -5


def test_every_kernel_is_checked():
    first, good = kernel("store %x", name="a"), kernel("store %x", name="b")
    bad = with_scalar("vadds", "1.0", name="b")
    verdict = ptoc.verify(first + good, first + bad, trials=2)
    assert verdict.case.kernel == "b" and "different: 1 of 2 kernels" in str(verdict)
    assert ptoc.verify(first + good, first + bad, kernel="a", trials=2)
    assert "only BEFORE has" in str(ptoc.verify(first + good, first, trials=1))
    assert "only AFTER has" in str(ptoc.verify(first, first + good, trials=1))
    assert "calls the kernel @b" in str(ptoc.verify(first, good, trials=1))


def test_a_kernel_that_is_defined_twice_is_never_called_the_same():
    def modules(*kernels):
        return "module {" + "".join(f"module {{{each}}}" for each in kernels) + "}"

    for before in (modules(COPY), modules(COPY, COPY)):
        with pytest.raises(ptoc.Error, match="nothing could be tested: @k is defined twice"):
            ptoc.verify(before, modules(COPY, with_scalar("vadds", "1.0")))


def test_other_arguments_are_a_difference():
    assert ptoc.verify(COPY, kernel("store %x", arguments=", %n: i32")).cause == "interface"


def test_a_kernel_that_cannot_run_is_never_called_the_same():
    opaque = kernel("store %x", prologue='"vendor.magic"() : () -> ()', name="opaque")
    with pytest.raises(ptoc.Error, match=r"nothing could be tested: cannot run 'vendor\.magic'"):
        ptoc.verify(opaque, opaque)
    with pytest.raises(ptoc.Error, match="nothing could be tested"):
        ptoc.verify(COPY, opaque)
    report = str(ptoc.verify(COPY + opaque, COPY + opaque, trials=1))
    assert "@opaque: NOT TESTED" in report and "only 1 of 2 kernels" in report


def test_a_verdict_repeats_and_changes_no_argument():
    module, data = ptoc.parse(COPY), np.ones(64, np.float32)
    untouched = module.clone()
    reports = {
        str(ptoc.verify(module, with_scalar("vadds", "1.0"), args={"out": data})) for _ in range(2)
    }
    assert len(reports) == 1
    assert (data == 1).all() and module.is_structurally_equivalent(untouched)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"trials": 0}, "trials must be"),
        ({"blocks": 1.5}, "blocks must be"),
        ({"observe": "ub"}, "observe must be"),
        ({"observe": np.zeros(2)}, "observe must be"),
        ({"no_alias": "yes"}, "no_alias must be"),
        ({"progress": True}, "progress must be"),
        ({"tolerance": 10**400}, "tolerance must be"),
        ({"args": {0: np.array([None])}}, "needs a NumPy array"),
        ({"seed": -1}, "seed must be"),
        ({"tolerance": float("nan")}, "tolerance must be"),
        ({"args": {"inn": 1}}, r"no argument 'inn' in @k\(%in, %out\)"),
        ({"args": {0: 1}}, "needs a NumPy array"),
        ({"args": 3}, "must be a dict or a list"),
        ({"kernel": "q"}, "no kernel named 'q'"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ptoc.InputError, match=message):
        ptoc.verify(COPY, COPY, **options)


def test_run_refuses_a_wrongly_typed_flag():
    with pytest.raises(ptoc.InputError, match="strict must be"):
        ptoc.run(COPY, np.zeros(128, np.float32), np.zeros(64, np.float32), strict=np.zeros(2))


def counting(trips):
    return f"""func.func @k() {{
      %c0 = arith.constant 0 : index
      %step = arith.constant 1 : index
      %trips = arith.constant {trips} : index
      scf.for %i = %c0 to %trips step %step {{
        {" ".join(f"%v{k} = arith.constant 0 : index" for k in range(25))}
      }}
      return
    }}"""


@pytest.mark.parametrize("trials", [None, 1])
def test_a_run_past_the_limit_is_refused_before_it_starts(trials):
    with pytest.raises(ptoc.Error, match=r"26,000,000,0.. steps, and the limit is 20,000,000"):
        ptoc.verify(counting(10**9), counting(10**9), trials=trials)


def test_a_long_run_shows_progress_before_it_ends():
    calls = []
    assert ptoc.verify(counting(10_000), counting(0), trials=1, progress=lambda *n: calls.append(n))
    assert calls[0] == (0, 1) and calls[-1] == (1, 1)


def test_a_mistake_in_the_last_of_many_blocks_is_found():
    prologue = """%b = pto.get_block_idx
        %last = arith.constant 69 : i64
        %early = arith.cmpi slt, %b, %last : i64"""
    lazy = kernel("scf.if %early {\n store %x\n }", prologue=prologue)
    assert "the UB of block 69" in str(ptoc.verify(COPY, lazy, blocks=70))


def test_running_out_of_memory_is_an_error(monkeypatch):
    def exhausted(*args, **options):
        raise MemoryError

    monkeypatch.setattr(Program, "launch", exhausted)
    with pytest.raises(ptoc.Error, match="more memory than there is"):
        ptoc.verify(COPY, COPY)
    with pytest.raises(ptoc.Error, match="not enough memory"):
        ptoc.run(COPY)
