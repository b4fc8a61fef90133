"""Lower bounds on a program's cycles, from each of the core's ports and units alone."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ptoc.cost_model.vector.program import Body, Instruction, executions
from ptoc.target.tables import OpTiming, VectorCore

PORTS = 2
"""Those that compute."""


@dataclass(frozen=True)
class Limit:
    kind: str
    """"port", "memory", "front end", "dependence", "barrier", "spills" or "inner loops"."""
    what: str
    cycles: float
    chain: tuple[Instruction, ...] = ()


def throughput_limits(body: Body, core: VectorCore) -> list[Limit]:
    """What each resource alone needs to run `body` once."""
    ports = port_use(body)
    units: Counter[tuple[str, str]] = Counter()
    for timing, times in _timings(body):
        if timing.computes and timing.interval > 1:
            units[timing.port, timing.unit] += times * timing.interval
    return [
        Limit("memory", "UB bandwidth", (ports["load"] + ports["store"]) / core.ub_ports),
        Limit("memory", "the store port", ports["store"]),
        Limit("port", "both compute ports", (ports["either"] + ports["port0"]) / PORTS),
        Limit("port", "port 0", ports["port0"]),
        *(_unit_limit(port, unit, cycles) for (port, unit), cycles in units.items()),
    ]


def _timings(body: Body) -> Iterator[tuple[OpTiming, int]]:
    return ((node.timing, n) for node, n in executions(body) if isinstance(node, Instruction))


def port_use(body: Body) -> Counter[str]:
    ports: Counter[str] = Counter()
    for timing, times in _timings(body):
        ports[timing.port] += times * (1 if timing.computes else timing.interval)
    return ports


def _unit_limit(port: str, unit: str, cycles: int) -> Limit:
    name = "exp/ln/div/sqrt" if unit == "special" else unit
    if port == "port0":
        return Limit("port", f"the {name} unit of port 0", cycles)
    return Limit("port", f"the {name} unit of both ports", cycles / PORTS)


def highest(limits: Iterable[Limit]) -> Limit:
    return max(limits, key=lambda limit: limit.cycles)
