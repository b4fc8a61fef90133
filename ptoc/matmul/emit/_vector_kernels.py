"""Builds the vector cores' work: padding the operands, and making C of the sums.

Beside the cube's kernel, they pad, and finish the tiles that it hands over through UB. Sums that
went to the workspace are finished by a second kernel.
"""

from functools import partial

from ptoc import frontend as pto
from ptoc.matmul.emit._schedule import Dealer, Schedule, Tile, each_group, share_depth
from ptoc.matmul.emit._traced import IR_TYPES, Launch, Span, branch, counted, part, smaller
from ptoc.matmul.emit.kernel_plan import Integer, KernelPlan, ceil_div, round_up
from ptoc.matmul.model.latency import PADDING_SLOT_BYTES, finish_chunk
from ptoc.matmul.model.problem import ACCUMULATOR_BYTES, FRACTAL_BYTES, FRACTAL_ROWS, Stack
from ptoc.matmul.model.work import LANES

# The events between a block's cores. The cube core has its second vector core's 16 higher.
_PADDED, _HAS_ROOM, _HAS_SUMS = range(3)
_VECTOR_CORES = 0, 16
_ALL_PADDED = 3
"""Between the vector cores of all blocks."""


def await_padding() -> None:
    """On the cube core, as the next two are."""
    for core in _VECTOR_CORES:
        pto.ops.wait_intra_block(pipe="PIPE_MTE2", event_id=core + _PADDED)


def await_room() -> None:
    for core in _VECTOR_CORES:
        pto.ops.wait_intra_block(pipe="PIPE_FIX", event_id=core + _HAS_ROOM)


def hand_over(
    plan: KernelPlan, sums: pto.Pointer, rows: Integer, columns: Integer, l0c_rows: Integer
) -> None:
    """Each vector core gets half of the tile's rows, at the start of its UB."""
    await_room()
    shape = round_up(rows, 2), round_up(columns, FRACTAL_ROWS)
    strides = l0c_rows, round_up(plan.tiling.n1, LANES)
    ub = pto.pointer(sums.element, 0)
    pto.ops.mte_l0c_ub(sums, ub, *shape, *strides, dst_mode="split_m", mode="nz2nd")
    for core in _VECTOR_CORES:
        pto.ops.set_intra_block(pipe="PIPE_FIX", event_id=core + _HAS_SUMS)


def emit_relays(launch: Launch) -> None:
    """The vector cores' half of the cube's kernel."""
    if launch.plan.padded:
        _pad(launch)
    if launch.plan.tiling.relays.c:
        _drain(launch)
    pto.ops.barrier(pipe="PIPE_ALL")


def _pad(launch: Launch) -> None:
    plan, size = launch.plan, launch.plan.form.element_bytes
    cores = 2 * pto.ops.get_block_num()
    dealer = Dealer(2 * pto.ops.get_block_idx() + pto.ops.get_subblock_idx(), cores)
    channel, room = launch.channel("MTE2", "MTE3", 2), PADDING_SLOT_BYTES // size

    def copy(name: str) -> None:
        matrices, height, width = plan.stored(name, launch.sizes)
        source, target = launch.arguments[name], launch.operand(name)
        pitch, all_rows = plan.pitch(name, launch.sizes), matrices * height
        ub_pitch = round_up(smaller(width, room), FRACTAL_BYTES // size)
        across, tall = ceil_div(width, room), smaller(room // ub_pitch, ceil_div(all_rows, cores))
        hand = dealer.deal(ceil_div(all_rows, tall) * across)
        for turn in counted(hand.turns):
            item, slot = hand.item(turn), channel.slot(hand.earlier + turn)
            rows, columns = part(item // across, tall, all_rows), part(item % across, room, width)
            ub = pto.pointer(source.element, slot * PADDING_SLOT_BYTES)
            move = partial(pto.copy, count=columns.size, rows=rows.size)
            channel.claim(slot)
            first = source + (rows.start * width + columns.start)
            move(first, ub, source_stride=width, destination_stride=ub_pitch)
            channel.publish(slot)
            channel.receive(slot)
            first = target + (rows.start * pitch + columns.start)
            move(ub, first, source_stride=ub_pitch, destination_stride=pitch)
            channel.release(slot)

    channel.open()
    for name in plan.padded:
        copy(name)
    channel.close()
    pto.ops.set_cross_block(pipe="PIPE_MTE3", event_id=_ALL_PADDED)
    pto.ops.wait_cross_block(pipe="PIPE_MTE3", event_id=_ALL_PADDED)
    pto.ops.set_intra_block(pipe="PIPE_MTE3", event_id=_PADDED)
    if plan.tiling.relays.c:
        # The tiles take over this UB.
        pto.ops.barrier(pipe="PIPE_ALL")


def _drain(launch: Launch) -> None:
    plan, form, n = launch.plan, launch.plan.form, launch.sizes.n
    half, pitch = plan.tiling.m1 // 2, round_up(plan.tiling.n1, LANES)
    sums = result = pto.alloc(IR_TYPES[plan.sum_type], half * pitch)
    if form.out_bytes != ACCUMULATOR_BYTES:
        result = pto.alloc(IR_TYPES[form.out_dtype], half * pitch)
    epilogue, vectors = _Epilogue(launch, half, pitch, 1), launch.channel("MTE2", "V", 1)
    second, dealer = pto.ops.get_subblock_idx(), Dealer.to_blocks()
    converts = form.dequantizes or result is not sums

    def finish(tile: Tile, rows: Span) -> None:
        if form.finishes_by_row:
            vectors.claim(0)
            epilogue.load(tile.product, rows, tile.n, 0)
            vectors.publish(0)
            vectors.receive(0)
        if converts:
            epilogue.run(sums, result, rows.size, tile.n.size, 0)
            pto.sync("V", "MTE3")
        if form.finishes_by_row:
            vectors.release(0)
        target = launch.arguments["c"] + (rows.start * n + tile.n.start)
        strides = {"source_stride": pitch, "destination_stride": n}
        pto.copy(result, target, tile.n.size, rows=rows.size, **strides)

    def take(tile: Tile) -> None:
        each = ceil_div(tile.m.size, 2)
        rows = Span(tile.row + second * each, smaller(each, tile.m.size - second * each))
        pipe = "PIPE_V" if converts else "PIPE_MTE3"
        pto.ops.wait_intra_block(pipe=pipe, event_id=_HAS_SUMS)
        # A core without rows must not answer before it is asked, either.
        idle = partial(pto.sync, "V", "MTE3") if converts else None
        branch(rows.size > 0, partial(finish, tile, rows), idle)
        pto.ops.set_intra_block(pipe="PIPE_MTE3", event_id=_HAS_ROOM)

    if form.finishes_by_row:
        vectors.open()
    pto.ops.set_intra_block(pipe="PIPE_MTE3", event_id=_HAS_ROOM)
    each_group(launch, lambda *group: Schedule(launch, dealer, *group).each_tile(take))
    if form.finishes_by_row:
        vectors.close()


def emit_finish(launch: Launch) -> None:
    """Adds up the shares in the workspace, in a fixed order, and makes C of them."""
    plan, form, (m, n, k, _) = launch.plan, launch.plan.form, launch.sizes
    splits, elements = plan.tiling.splits, plan.rows(launch.sizes) * n
    shares, chunk = ceil_div(k, share_depth(k, plan)), int(finish_chunk(splits))
    sums = pto.alloc(IR_TYPES[plan.sum_type], 2 * splits * chunk)
    results = pto.alloc(IR_TYPES[form.out_dtype], 2 * chunk)
    epilogue, dealer = _Epilogue(launch, 1, chunk, 2), Dealer.to_blocks()
    inward, outward = launch.channel("MTE2", "V", 2), launch.channel("V", "MTE3", 2)

    def finish(group: Integer, rows: Span, length: Integer) -> None:
        """Rows of `length` elements, in chunks."""
        across = ceil_div(length, chunk)
        hand = dealer.deal(rows.size * across)
        for turn in counted(hand.turns):
            item, slot = hand.item(turn), inward.slot(hand.earlier + turn)
            row, index = (item // across, item % across) if form.finishes_by_row else (0, item)
            columns = part(index, chunk, length)
            start = (rows.start + row) * length + columns.start
            staged, result = sums + slot * (splits * chunk), results + slot * chunk
            inward.claim(slot)
            strides = {"source_stride": elements, "destination_stride": chunk}
            source = launch.arguments["workspace"] + start
            pto.copy(source, staged, columns.size, rows=shares, **strides)
            product = row // m if form.stack is Stack.BATCHED else group
            epilogue.load(product, Span(rows.start + row, 1), columns, slot)
            inward.publish(slot)
            inward.receive(slot)
            outward.claim(slot)
            epilogue.run(staged, result, 1, columns.size, slot, shares)
            inward.release(slot)
            outward.publish(slot)
            outward.receive(slot)
            pto.copy(result, launch.arguments["c"] + start, columns.size)
            outward.release(slot)

    inward.open()
    outward.open()
    if form.stack is Stack.GROUPED and form.finishes_by_row:
        each_group(launch, partial(finish, length=n))
    elif form.finishes_by_row:
        finish(0, Span(0, plan.rows(launch.sizes)), n)
    else:
        finish(0, Span(0, 1), _rows_in_use(launch) * n)
    inward.close()
    outward.close()
    pto.ops.barrier(pipe="PIPE_ALL")


def _rows_in_use(launch: Launch) -> Integer:
    """The groups may have fewer than M."""
    if launch.plan.form.stack is not Stack.GROUPED:
        return launch.plan.rows(launch.sizes)
    total = pto.Variable(pto.constant(0, pto.i64))

    def add(_: Integer, rows: Span) -> None:
        total.value += rows.size

    each_group(launch, add)
    return total.value


class _Epilogue:
    """Scales sums in UB, adds the bias, and casts. Their rows are `pitch` elements apart."""

    def __init__(self, launch: Launch, rows: int, pitch: int, slots: int) -> None:
        form, self._launch, self._pitch = launch.plan.form, launch, pitch
        names = [f"{name}_scales" for name in form.scale_vectors]
        names += ["bias"] * (form.bias and form.dequantizes)
        self._room = {name: round_up(rows, LANES) if "token" in name else pitch for name in names}
        self._buffers = {
            name: pto.alloc(launch.arguments[name].element, slots * room)
            for name, room in self._room.items()
        }

    def load(self, product: Integer, rows: Span, columns: Span, slot: Integer) -> None:
        """The scales and the bias of that part of C."""
        columns = Span(product * self._launch.sizes.n + columns.start, columns.size)
        for name, buffer in self._vectors(slot).items():
            span = rows if name == "token_scales" else columns
            pto.copy(self._launch.arguments[name] + span.start, buffer, span.size)

    def run(
        self,
        sums: pto.Pointer,
        result: pto.Pointer,
        rows: Integer,
        columns: Integer,
        slot: Integer,
        shares: Integer = 1,
    ) -> None:
        """`shares` rows of sums make one of C."""
        vectors, pitch = self._vectors(slot), self._pitch
        with pto.vecscope():
            for column in pto.loop(0, columns, LANES):
                mask = pto.mask(sums.element, columns - column)
                factors = self._column_factors(vectors, column)
                bias = _widened(vectors["bias"], column) if "bias" in vectors else None
                for row in counted(rows):
                    total = pto.Variable(sums.load(row * pitch + column))
                    if not (isinstance(shares, int) and shares == 1):
                        for share in pto.loop(1, shares):
                            total.value += sums.load(share * pitch + column)
                    values = self._scaled(total.value, factors, vectors.get("token_scales"), row)
                    values = values if bias is None else values + bias
                    _store(values, result, row * pitch + column, mask)

    def _vectors(self, slot: Integer) -> dict[str, pto.Pointer]:
        return {name: buffer + slot * self._room[name] for name, buffer in self._buffers.items()}

    def _column_factors(
        self, vectors: dict[str, pto.Pointer], column: Integer
    ) -> pto.Vector | pto.Scalar | None:
        if "channel_scales" in vectors:
            return vectors["channel_scales"].load(column)
        scale: pto.Scalar | None = self._launch.arguments.get("scale")
        return scale

    def _scaled(
        self,
        sums: pto.Vector,
        factors: pto.Vector | pto.Scalar | None,
        tokens: pto.Pointer | None,
        row: Integer,
    ) -> pto.Vector:
        form = self._launch.plan.form
        if form.dequantizes and form.dtype == "int8":
            sums = sums.astype(pto.f32, rnd="R")
        if factors is not None:
            sums = sums * factors
        return sums if tokens is None else sums * tokens.load(row, dist="BRC_B32")


def _widened(buffer: pto.Pointer, offset: Integer) -> pto.Vector:
    if buffer.element == pto.f32:
        return buffer.load(offset)
    return buffer.load(offset, dist="UNPK_B16").astype(pto.f32, part="EVEN")


def _store(values: pto.Vector, result: pto.Pointer, offset: Integer, mask: pto.Mask) -> None:
    if values.element == result.element:
        result.store(values, offset, mask=mask)
    else:
        narrow = values.astype(result.element, part="EVEN", rnd="R", sat="NOSAT")
        result.store(narrow, offset, mask=mask, dist="PK_B32")
