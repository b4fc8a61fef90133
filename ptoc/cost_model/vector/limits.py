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
    return [
        Limit("memory", "UB bandwidth", (ports["load"] + ports["store"]) / core.ub_ports),
        Limit("memory", "the store port", ports["store"]),
        Limit("port", "both compute ports", (ports["either"] + ports["port0"]) / PORTS),
        Limit("port", "port 0", ports["port0"]),
        *(_unit_limit(*unit, cycles) for unit, cycles in _unit_use(body, slow=True).items()),
    ]


def floor(body: Body, core: VectorCore) -> float:
    """No order of a vecscope's instructions is faster: the busiest port, start-up and drain."""
    busiest = highest(throughput_limits(body, core))
    return busiest.cycles + core.first_dispatch + core.drain + core.ops["vsts"].latency


def pressure(body: Body, core: VectorCore) -> dict[str, float]:
    """The cycles for which one run of `body` keeps each port and unit that it uses."""
    ports = port_use(body)
    computing = ports["either"] + ports["port0"]
    first = max(ports["port0"], computing / PORTS)
    used = Counter[str]()
    for (port, unit), cycles in _unit_use(body, slow=False).items():
        used[unit_name(unit)] += cycles * (PORTS if port == "port0" else 1)
    found = {
        "port 0": first,
        "port 1": computing - first,
        "loads": ports["load"] / core.ub_ports,
        "stores": ports["store"],
        "UB": (ports["load"] + ports["store"]) / core.ub_ports,
        **{unit: cycles / PORTS for unit, cycles in used.items() if unit},
    }
    return {name: cycles for name, cycles in found.items() if cycles}


def _unit_use(body: Body, *, slow: bool) -> Counter[tuple[str, str]]:
    """By port and unit. With `slow`, only of ops that hold their unit for more than a cycle."""
    units: Counter[tuple[str, str]] = Counter()
    for timing, times in _timings(body):
        if timing.computes and timing.interval > slow:
            units[timing.port, timing.unit] += times * timing.interval
    return units


def unit_name(unit: str) -> str:
    return "exp/ln/div/sqrt" if unit == "special" else unit


def _timings(body: Body) -> Iterator[tuple[OpTiming, int]]:
    return ((node.timing, n) for node, n in executions(body) if isinstance(node, Instruction))


def port_use(body: Body) -> Counter[str]:
    ports: Counter[str] = Counter()
    for timing, times in _timings(body):
        ports[timing.port] += times * (1 if timing.computes else timing.interval)
    return ports


def _unit_limit(port: str, unit: str, cycles: int) -> Limit:
    name = unit_name(unit)
    if port == "port0":
        return Limit("port", f"the {name} unit of port 0", cycles)
    return Limit("port", f"the {name} unit of both ports", cycles / PORTS)


def highest(limits: Iterable[Limit]) -> Limit:
    return max(limits, key=lambda limit: limit.cycles)
