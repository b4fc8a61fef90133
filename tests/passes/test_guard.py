"""The editor's conditions, the guard around rewrites, and what outlives an undo."""

import pytest
from xdsl.dialects.builtin import StringAttr

import ptoc
from ptoc.analysis.knowledge import Knowledge
from ptoc.analysis.manager import AnalysisManager
from ptoc.analysis.registers.control import Ctrl
from ptoc.dialects.api import print_module
from ptoc.rewrite import context
from ptoc.rewrite.editor import Editor
from ptoc.rewrite.remarks import Remarks
from ptoc.rewrite.synthesis.facts import Facts
from ptoc.semantics.describe import describe
from tests.passes.vector_code import M, V, compute, kernel, load, named, scope_of, store

# The first store overwrites what %x was loaded from, and so must go on depending on it.
IN_PLACE = kernel(
    load("x", "%p[%c0]")
    + load("y", "%t[%c0]")
    + compute("z", "vadd", "x", "y")
    + "".join(store("z", place) for place in ("%p[%c0]", "%q[%c0]", "%q[%c64]"))
)


def store_y(scope, editor, stores=slice(None), ends_steps=True):
    y = named(scope, "pto.vlds")[1].results[0]
    for op in named(scope, "pto.vsts")[stores]:
        mark = editor.mark()
        editor.set_operand(op, 0, y)
        if ends_steps:
            editor.keep(mark)


def rewrite_safely(scope, rewrite):
    cx = context.PassContext(scope, AnalysisManager(), Remarks(), context.Options())
    cx.guarded(lambda: rewrite(scope, cx.editor))
    return cx.editor


def stored(scope):
    return [op.operands[0].name_hint for op in named(scope, "pto.vsts")]


@pytest.fixture
def scope():
    return scope_of(ptoc.parse(IN_PLACE))


def test_a_harmless_rewrite_runs_once(scope):
    runs = []
    rewrite_safely(scope, lambda *both: runs.append(store_y(*both, stores=slice(1, None))))
    assert (stored(scope), len(runs)) == (["z", "y", "y"], 1)


def test_only_the_harmful_step_is_taken_back(scope):
    editor = rewrite_safely(scope, store_y)
    assert stored(scope) == ["z", "y", "y"]
    editor.undo()
    assert stored(scope) == ["z", "z", "z"]


def test_harm_that_no_step_answers_for_undoes_everything(scope):
    editor = rewrite_safely(scope, lambda *both: store_y(*both, ends_steps=False))
    assert (stored(scope), editor.mark()) == (["z", "z", "z"], 0)


def test_steps_past_the_last_check_are_taken_back(scope, monkeypatch):
    monkeypatch.setattr(context, "_OPS_TO_CHECK", 2 * len(list(scope.body.walk())))
    rewrite_safely(scope, store_y)
    assert stored(scope) == ["z", "y", "z"]


def test_a_condition_holds_only_inside_its_block(scope):
    editor = Editor()
    with editor.requiring(lambda: True, checks=1):
        store_y(scope, editor, stores=slice(2))
        assert editor.is_out_of_checks
    store_y(scope, editor, stores=slice(2, None))
    assert (stored(scope), editor.is_out_of_checks) == (["y", "z", "y"], False)


@pytest.mark.parametrize(
    "edit",
    [
        lambda editor, first, last: editor.remove(last),
        lambda editor, first, last: editor.move(last, first),
        lambda editor, first, last: editor.move_to_end(first, first.parent),
        lambda editor, first, last: editor.reorder([first, first.next_op], [first.next_op, first]),
        lambda editor, first, last: editor.set_operand(last, 2, first.operands[2]),
        lambda editor, first, last: editor.before(first).uniform_mask(4),
    ],
)
def test_the_guard_sees_the_code_before_any_kind_of_edit(edit):
    module, seen = ptoc.parse(IN_PLACE), []
    text = print_module(module)
    editor = Editor()
    editor.before_next_edit.append(lambda: seen.append(print_module(module)))
    first, _, last = named(module, "pto.vsts")
    edit(editor, first, last)
    assert seen == [text] != [print_module(module)]
    editor.undo()
    assert print_module(module) == text


def test_a_goal_finds_a_new_register_until_it_is_undone(scope):
    facts, editor = Facts(Knowledge(scope, Ctrl.DEFAULT), memory=True), Editor()
    (total,), at = named(scope, "pto.vadd"), named(scope, "pto.vsts")[0]
    goal = facts.goals.of(facts.terms.of(total.results[0]))
    assert facts.holders(goal, at) == [*total.results]
    copy = editor.before(at).insert(total.clone())
    facts.terms.update(copy)
    assert facts.holders(goal, at) == [*total.results, *copy.results]
    editor.undo()
    assert facts.holders(goal, at) == [*total.results] and not facts.terms.is_revised
    facts.terms.update(total)
    assert facts.terms.is_revised


def test_a_description_follows_a_property_that_is_changed_in_place():
    cast = '%h = pto.vcvt %x, %all {part = "EVEN", rnd = "R", sat = "SAT"}'
    body = f"{load('x', '%p[%c0]')} {cast} : {V}, {M} -> !pto.vreg<128xf16>"
    (op,) = named(ptoc.parse(kernel(body)), "pto.vcvt")
    assert describe(op).outputs[0].offset == 0
    op.properties["part"] = StringAttr("ODD")
    assert describe(op).outputs[0].offset == 2
