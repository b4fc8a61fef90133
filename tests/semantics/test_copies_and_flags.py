"""The descriptions of copies predict what the interpreter moves."""

from itertools import product

import numpy as np
import pytest

import ptoc
from ptoc.analysis.structure import constant_int, walk
from ptoc.semantics.copies import copy_of, loop_register, register_levels
from ptoc.semantics.flags import Barrier, Flag, Lock, Signal, sync_of

GM, UB = "!pto.ptr<ui8, gm>", "!pto.ptr<ui8, ub>"
NUMBERS = (0, 1, 2, 3, 32, 64, 96, 256, 512, 1024)


def kernel(body):
    constants = "\n".join(f"%c{n} = arith.constant {n} : i64" for n in NUMBERS)
    return ptoc.parse(f"""
      func.func @k(%x: {GM}, %y: {GM}, %id: index) {{
        {constants}
        %no = arith.constant false
        %ub = pto.castptr %c0 : i64 -> {UB}
        {body}
        return
      }}""")


def i64s(count):
    return ", ".join(["i64"] * count)


RAW = (
    "pto.copy_gm_to_ubuf %x, %ub, %c0, %c3, %c32, %c0, %c0, %no, %c0, %c96, %c64"
    f" : {GM}, {UB}, {i64s(5)}, i1, {i64s(3)}"
)
LOADS = {
    "raw": RAW,
    "registers": f"""
        pto.set_loop_size_outtoub %c1, %c2 : i64, i64
        pto.set_loop1_stride_outtoub %c512, %c256 : i64, i64
        {RAW}""",
    "grouped": "pto.mte_gm_ub %x, %ub, %c0, %c32 nburst(%c2, %c96, %c64) loop(%c3, %c256, %c256)"
    f" : {GM}, {UB}, {i64s(5)}, loop {i64s(3)}",
}


@pytest.mark.parametrize("name", LOADS)
def test_a_load_moves_the_rows_that_it_describes(name):
    module = kernel(f"""{LOADS[name]}
        pto.barrier <PIPE_ALL>
        pto.copy_ubuf_to_gm %ub, %y, %c0, %c1, %c1024, %c0, %c0, %c0 : {UB}, {GM}, {i64s(6)}""")
    x, y = np.random.default_rng(0).integers(1, 256, 1024, np.uint8), np.zeros(1024, np.uint8)
    ptoc.run(module, x, y, 0)

    def number(amount):
        return amount.unit * sum(map(constant_int, amount.values))

    registers = {loop_register(op): tuple(op.operands) for op in walk(module) if loop_register(op)}
    copy = next(filter(None, map(copy_of, walk(module))))
    levels = copy.levels + (register_levels(registers, copy.registers) if copy.registers else ())
    rows = list(product(*(range(number(level.trips)) for level in levels)))
    assert len(rows) == (3 if name == "raw" else 6)
    for row in rows:
        source, target = (
            sum(at * number(level[side]) for at, level in zip(row, levels, strict=True))
            for side in (1, 2)
        )
        length = number(copy.length)
        assert y[target : target + length].tolist() == x[source : source + length].tolist()


def test_each_kind_of_synchronization():
    module = kernel("""
        pto.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID3>]
        pto.wait_flag_dyn[<PIPE_V>, <PIPE_MTE3>, %id]
        pto.get_buf "PIPE_MTE2", 5, 1
        pto.rls_buf "PIPE_V", 5, 0
        pto.barrier <PIPE_ALL>
        pto.set_intra_block <PIPE_MTE3>, 2""")
    event = next(op for op in walk(module) if op.name == "func.func").body.block.args[2]
    assert [each for each in map(sync_of, walk(module)) if each] == [
        Flag(True, "PIPE_MTE2", "PIPE_V", 3),
        Flag(False, "PIPE_V", "PIPE_MTE3", event),
        Lock(False, "PIPE_MTE2", 5, waits=False),
        Lock(True, "PIPE_V", 5),
        Barrier("PIPE_ALL"),
        Signal(True, "PIPE_MTE3"),
    ]
