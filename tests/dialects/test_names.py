import ptoc
from ptoc.dialects.api import load, print_module
from ptoc.dialects.build import create
from ptoc.dialects.location import location_of, set_location
from ptoc.dialects.names import name_of
from ptoc.support.diagnostics import Location

KERNEL = """\
module {
  func.func @f(%x_1: i64, %c: i1) {
    %7:2 = scf.if %c -> (i64, i64) {
      %3 = pto.sbitset0 %x_1, %x_1 : i64, i64 -> i64
      scf.yield %3, %3 : i64, i64
    } else {
      %3 = pto.sbitset1 %x_1, %x_1 : i64, i64 -> i64
      scf.yield %3, %3 : i64, i64
    }
    pto.set_ctrl %7#1 : i64
    return
  }
}
"""


def find(module, name):
    return next(op for op in module.walk() if op.name == name)


def test_names_and_positions_survive_a_copy():
    original = ptoc.parse(KERNEL)
    copy = ptoc.parse(original)
    assert copy is not original
    assert load(original) is original
    assert print_module(copy) == KERNEL
    op = find(copy, "pto.set_ctrl")
    assert name_of(op.operands[0]) == "%7#1"
    assert name_of(find(copy, "pto.sbitset0").operands[0]) == "%x_1"
    assert location_of(op) == Location("<string>", 10, 5)
    assert location_of(op).line_text == "    pto.set_ctrl %7#1 : i64"


def test_a_new_value_gets_a_number_that_the_function_does_not_use():
    module = ptoc.parse(KERNEL)
    branch = find(module, "scf.if")
    branch.parent.insert_op_before(create("pto.get_ctrl", [], branch.result_types[:1]), branch)
    added = set(print_module(module).splitlines()) - set(KERNEL.splitlines())
    assert added == {"    %8 = pto.get_ctrl : i64"}


def test_a_hoisted_value_does_not_clash_with_its_namesake():
    module = ptoc.parse(KERNEL)
    branch, hoisted = find(module, "scf.if"), find(module, "pto.sbitset0")
    hoisted.detach()
    branch.parent.insert_op_before(hoisted, branch)
    text = print_module(module)
    assert "%3 = pto.sbitset0" in text
    assert "%8 = pto.sbitset1" in text
    assert ptoc.parse(text).is_structurally_equivalent(module)


def test_a_position_can_be_set():
    op = create("pto.trap", [], [])
    assert location_of(op) is None
    set_location(op, Location("kernel.py", 3, 1))
    assert location_of(op.clone()) == Location("kernel.py", 3, 1)
