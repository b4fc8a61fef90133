"""Flags from dependences, judged by the interpreter's own checker."""

from random import Random

import numpy as np
import pytest

import ptoc
from ptoc.analysis.memory.footprints import Footprints
from ptoc.analysis.memory.ordering import Dependences, GivenOrder, common_body
from ptoc.analysis.memory.tasks import Tasks
from ptoc.analysis.structure import enclosing_scope
from ptoc.dialects.api import print_module
from ptoc.dialects.location import location_of
from ptoc.interpreter.program import Program
from ptoc.semantics.flags import FREE_EVENT_IDS, Flag, sync_of
from tests.tile_code import (
    BARRIER,
    MASK,
    UB,
    VECTOR,
    branch,
    compute,
    flag,
    function_of,
    kernel,
    load,
    loop,
    store,
)

TRIPS = (0, 1, 2, 7)
PIPES = ("MTE2", "V", "MTE3")


def run(text, trips, in_place=False):
    """Gives GM, and the hazards between pipes."""
    rng = np.random.default_rng(0)
    arrays = [rng.standard_normal(1 << 14, np.float32).view(np.uint8) for _ in range(3)]
    program = Program(ptoc.parse(text))
    args = [arrays[0]] * 3 if in_place else arrays
    result = program.launch([*args, trips], strict_flags=True)
    return np.concatenate(arrays), [h for h in result.hazards if h.kind in ("race", "flag", "lock")]


def optimized(text, *passes, **options):
    return print_module(ptoc.optimize(text, passes, **options).module)


def assert_same_and_ordered(before, after, in_place=(False, True)):
    for trips in TRIPS:
        for aliased in in_place:
            (expected, _), (found, hazards) = (
                run(each, trips, aliased) for each in (before, after)
            )
            assert np.array_equal(expected, found)
            assert not hazards, f"{trips} trips: {hazards[0]}\n{after}"


def random_steps(rng, depth=0, index="%c0", flags=0.0, nests=True):
    """Tile ops on three buffers. Each is followed by a random flag with the chance `flags`."""
    steps = []
    for _ in range(rng.randint(2, 4)):
        a, b = (1024 * rng.randrange(3) for _ in range(2))
        kind = rng.choice(
            ["load", "compute", "store"] * 2 + ["loop", "branch"] * (depth < 2 * nests)
        )
        if kind == "loop":
            name = f"%t{depth}"
            inner = random_steps(rng, depth + 1, f"{name}at", flags)
            steps.append(loop(inner, name=name, trips=rng.choice(["%n", "%c2"])))
        elif kind == "branch":
            sides = (random_steps(rng, depth + 1, index, flags) for _ in range(2))
            steps.append(branch(*sides, value=index if depth else "%n", limit=2))
        elif kind == "compute":
            steps.append(compute(a, b, elements=64))
        else:
            tensor = rng.choice(["%x", "%y"])
            steps.append(
                load(tensor, a, at=index) if kind == "load" else store(a, tensor, at=index)
            )
        while rng.random() < flags:
            steps.append(flag(*rng.sample(PIPES, 2)) if rng.random() < 0.9 else BARRIER)
    return "\n".join(steps)


@pytest.mark.parametrize("seed", range(12))
def test_inserted_flags_order_any_kernel(seed):
    before = kernel(random_steps(Random(seed)))
    assert_same_and_ordered(before, optimized(before, "insert-sync"))


def line(op):
    """Of the task that `op` belongs to."""
    return location_of(enclosing_scope(op) or op).line


def test_the_analysis_and_the_interpreter_agree_on_races():
    """Without control flow, both must find the same pairs unordered."""
    outcomes = set()
    for seed in range(40):
        rng = Random(seed)
        text = kernel(*(random_steps(rng, flags=0.6, nests=False) for _ in range(2)))
        tasks = Tasks(Footprints(function_of(text)))
        given = GivenOrder(tasks)
        needed = Dependences(tasks, given, no_alias=True, in_program_order=True).all
        unordered = {
            frozenset([line(first.op), line(second.op)])
            for first, second, *_ in needed
            if given.nearest(first, second, common_body(first, second), 0) is None
        }
        races = [hazard for hazard in run(text, 0)[1] if hazard.kind == "race"]
        assert {frozenset([line(each.op), line(each.other)]) for each in races} == unordered, text
        outcomes.add(bool(races))
    assert outcomes == {False, True}


def test_more_flags_than_ids():
    tiles = range(0, 9 * 1024, 1024)
    chains = [
        f"{load('%x', at)}\n{compute(at, at)}\n{store(at, '%y', at=f'%c{at}')}" for at in tiles
    ]
    for body in (chains, [loop(*chains)], [loop(each) for each in chains]):
        before = kernel(*body)
        after = optimized(before, "insert-sync", no_alias=True)
        assert_same_and_ordered(before, after, in_place=(False,))
        flags = filter(None, map(sync_of, ptoc.parse(after).walk()))
        assert max(each.event for each in flags if isinstance(each, Flag)) < FREE_EVENT_IDS


def test_locks_become_flags():
    def locked(pipe, code):
        return f'pto.get_buf "PIPE_{pipe}", 0, 0\n{code}\npto.rls_buf "PIPE_{pipe}", 0, 0'

    steps = (load("%x", 0, at="%tat"), compute(1024, 0), store(1024, "%y", at="%tat"))
    before = kernel(loop(*map(locked, PIPES, steps)))
    after = optimized(before, "optimize-sync", no_alias=True)
    assert "get_buf" not in after
    assert_same_and_ordered(before, after, in_place=(False,))
    assert_same_and_ordered(before, optimized(before, "optimize-sync"))


def test_insert_sync_refuses_what_it_cannot_order():
    text = kernel(load("%x", 0), '"other.op"() : () -> ()', store(0, "%y"))
    with pytest.raises(ptoc.InputError, match=r"cannot order this .*not known"):
        optimized(text, "insert-sync")


def random_copies(rng, depth=0):
    """Few tensors, offsets and buffers, so that copies repeat and follow each other."""
    steps = []
    for _ in range(rng.randint(3, 6)):
        a, b, at = (rng.randrange(4) for _ in range(3))
        at = (
            f"%t{depth - 1}at" if depth and rng.random() < 0.3 else f"%c{256 * rng.choice([a, at])}"
        )
        kind = rng.choice(["load"] * 4 + ["compute", "store", "store"] + ["loop"] * (depth < 2))
        if kind == "loop":
            steps.append(loop(random_copies(rng, depth + 1), name=f"%t{depth}"))
        elif kind == "compute":
            steps.append(compute(1024 * a, 1024 * b))
        elif kind == "load":
            steps.append(load(rng.choice(["%x", "%x", "%y"]), 1024 * a, at=at))
        else:
            steps.append(store(1024 * a, rng.choice(["%y", "%z"]), at=at))
        steps.append(BARRIER)
    return "\n".join(steps)


@pytest.mark.parametrize("no_alias", [False, True])
def test_changes_to_copies_are_right_whatever_the_model_says(no_alias, monkeypatch):
    monkeypatch.setattr("ptoc.rewrite.context._unless_it_pays", lambda *_: None)
    monkeypatch.setattr("ptoc.passes.optimize_copies.OptimizeCopies.changes_ub", no_alias)
    said = ""
    for seed in range(6):
        start = [load("%z", 1024 * n, at=f"%c{512 * n + 4096}") + f"\n{BARRIER}" for n in range(4)]
        before = kernel(*start, random_copies(Random(seed)), store(0, "%z", size=4096))
        result = ptoc.optimize(before, ["optimize-copies"], no_alias=no_alias)
        assert_same_and_ordered(before, result.text, (False,) if no_alias else (False, True))
        said += " ".join(map(str, result.remarks))
    fired = [word in said for word in ("dropped this load", "hoisted this load", "joined")]
    assert all(fired) if no_alias else any(fired)


@pytest.mark.parametrize("rows", [1, 8])
def test_a_tile_in_pieces_gives_the_same(rows):
    size = 32768 // rows
    steps = [load("%x", 0, size, rows=rows), load("%y", 32768, size, rows=rows), BARRIER]
    steps += [compute(0, 0, 32768, 8192, "vdiv"), BARRIER, store(0, "%z", size, rows=rows)]
    before = kernel(*steps)
    after = optimized(before, "cut-tiles")
    assert after.count("pto.vecscope") > 1
    assert_same_and_ordered(before, after)


def test_no_buffer_moves_into_the_reach_of_a_gather():
    """Its indices are data, so it may read beyond its table, where the kernel writes nothing."""
    words, indices = "!pto.ptr<ui32, ub>", "!pto.vreg<64xui32>"
    gather = f"""%words = pto.castptr %l0 : i64 -> {words}
      pto.vecscope {{
        %all = pto.pset_b32 "PAT_ALL" : {MASK}
        %at = pto.vlds %words[%c0] : {words} -> {indices}
        %found = pto.vgather2 %ub2048, %at, %all : {UB}, {indices}, {MASK} -> {VECTOR}
        pto.vsts %found, %ub1024[%c0], %all : {VECTOR}, {UB}, {MASK}
      }}"""
    steps = load("%x", 0, at="%tat"), BARRIER, gather, BARRIER, store(1024, "%z", 256, "%tat")
    before = kernel(load("%y", 2048), loop(*steps, BARRIER))
    rng = np.random.default_rng(0)
    ub, table = (rng.standard_normal(size, np.float32) for size in (1 << 14, 256))
    at = rng.integers(0, 4096, 2048, np.uint32).view(np.float32)
    results = []
    for text in (before, ptoc.optimize(before, ["O3"], no_alias=True).text):
        results.append(out := np.zeros(2048, np.float32))
        Program(ptoc.parse(text)).launch([at, table, out, 7], ub=ub.view(np.uint8))
    assert np.array_equal(*results)
