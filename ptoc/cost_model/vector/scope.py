"""Quick estimates for one vecscope on the default chip, for passes that choose between forms.

Unless `as_written` is set, a scope is timed as the back end will leave it: with its invariants
hoisted and repeated ops merged. A loop whose bounds are not constants is assumed to run 32 times.
"""

from xdsl.ir import Operation

from ptoc.cost_model.scalars import constants_behind
from ptoc.cost_model.vector.limits import throughput_limits
from ptoc.cost_model.vector.lowering import control_values, lower
from ptoc.cost_model.vector.program import Body
from ptoc.cost_model.vector.registers import allocate
from ptoc.cost_model.vector.steady_state import time_program
from ptoc.cost_model.vector.timing import default_core


def scope_cycles(scope: Operation, *, as_written: bool = False) -> float:
    """The modelled cycles of one execution, with start-up and drain."""
    core = default_core()
    return time_program(allocate(scope_program(scope, as_written), core), core).cycles


def memory_bound(scope: Operation) -> float:
    """The cycles that the scope's loads and stores alone need, without start-up and drain."""
    limits = throughput_limits(scope_program(scope, as_written=False), default_core())
    return max(limit.cycles for limit in limits if limit.kind == "memory")


def scope_program(scope: Operation, as_written: bool) -> Body:
    control = control_values(scope)
    known = constants_behind(value for value in control if not scope.is_ancestor(value.owner))
    return lower(scope, default_core(), control, known, tidy=not as_written).body
