"""The timeline and the cost of each source line, for the trace and the HTML page."""

from collections.abc import Iterator, Sequence

from xdsl.ir import Operation

from ptoc.cost_model._tally import OpTotal, Tally
from ptoc.cost_model.kernel.launch import Launch
from ptoc.cost_model.notes import line_of
from ptoc.cost_model.results import Details, LineCost, Span
from ptoc.cost_model.roofline import SCALAR, TRANSFER, VECTOR
from ptoc.cost_model.vector.program import Instruction
from ptoc.target.tables import Chip

_PORT_NAMES = {"either": "either port", "port0": "port 0", "load": "load", "store": "store"}


def details(launches: Sequence[Launch], tally: Tally, chip: Chip) -> Details:
    lines: dict[int, LineCost] = {}
    for op, cost in _op_costs(tally):
        if line := line_of(op):
            earlier = lines.get(line, LineCost("", 0, 0, ""))
            executions, cycles = earlier.executions + cost.executions, earlier.cycles + cost.cycles
            lines[line] = LineCost(cost.component, executions, cycles, cost.detail)
    waves = [wave for launch in launches for wave in launch.waves]
    cut = any(thread.cuts for wave in waves for thread in wave.threads)
    shortened = cut or sum(wave.times for wave in waves) > len(launches)
    return Details(chip.clock_mhz, tuple(_spans(launches)), shortened, lines)


def _op_costs(tally: Tally) -> Iterator[tuple[Operation, LineCost]]:
    for op, total in tally.ops.items():
        yield op, LineCost(total.component, round(total.executions), total.held, _detail(total))
    for scope in tally.runs:
        for op, node, times in tally.in_scope(scope):
            if isinstance(node, Instruction) and not node.added:
                timing = node.timing
                ports = 2 if timing.port in ("either", "load") else 1
                detail = f"{_PORT_NAMES[timing.port]}, latency {timing.latency}"
                yield op, LineCost(VECTOR, times, times * timing.interval / ports, detail)


def _detail(total: OpTotal) -> str:
    if total.stalled >= 1:
        return total.describe_wait()
    if total.component in TRANSFER and total.amount:
        return f"{total.amount / total.executions:,.0f} bytes each"
    return ""


def _spans(launches: Sequence[Launch]) -> Iterator[Span]:
    offset = 0.0
    for launch in launches:
        threads = launch.waves[0].threads
        for thread in threads:
            for task in thread.tasks:
                length = task.stalled or task.active
                if length and (task.stalled or task.component != SCALAR):
                    yield Span(
                        thread.core,
                        task.component,
                        task.op.name,
                        line_of(task.op),
                        offset + task.end - length,
                        offset + task.end,
                        waiting=bool(task.stalled),
                    )
        offset += max((task.end for thread in threads for task in thread.tasks), default=0)
