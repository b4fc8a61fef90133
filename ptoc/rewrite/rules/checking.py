"""Proves a rule for every value, mask and type that it matches, or finds where it is wrong."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import z3

from ptoc.rewrite.rules._encoding import Encoding
from ptoc.rewrite.rules._numbers import decode
from ptoc.rewrite.rules._rule import Instance, Rule
from ptoc.rewrite.rules._running import (
    Difference,
    Runner,
    can_enumerate,
    enumerate_inputs,
    sample_inputs,
)
from ptoc.rewrite.rules._signatures import FLOAT, WIDTHS
from ptoc.semantics.smt import Expression


@dataclass
class Finding:
    rule: Rule
    outcome: Literal["proved", "wrong", "unproved"] = "proved"
    methods: dict[str, dict[str, None]] = field(default_factory=dict)
    """How the rule was proved, and for which types."""
    detail: str = ""
    """The counterexample, or why there is no proof."""

    def summary(self) -> str:
        return "; ".join(f"{how} for {', '.join(types)}" for how, types in self.methods.items())


def check_rule(rule: Rule, timeout: float) -> Finding:
    """`timeout` is in seconds, for each question to z3."""
    finding, checker = Finding(rule), _Checker(timeout)
    for instance in rule.instances():
        outcome, text = checker.check(instance)
        if outcome == "proved":
            finding.methods.setdefault(text, {})[_label(instance)] = None
        elif outcome == "wrong":
            return Finding(rule, outcome, detail=text)
        elif finding.outcome == "proved":
            finding.outcome, finding.detail = outcome, text
    return finding


def _label(instance: Instance) -> str:
    groups = list(instance.rule.allowed)
    return instance.types[groups[0]] if groups else f"b{8 * instance.width} masks"


_Outcome = tuple[Literal["proved", "wrong", "unproved"], str]


class _Checker:
    def __init__(self, timeout: float) -> None:
        self._context = z3.Context()
        self._milliseconds = max(1, int(min(timeout, 1e6) * 1000))
        self._impossible: dict[int, Expression] = {}

    def check(self, instance: Instance) -> _Outcome:
        encoding = Encoding(instance, self._context)
        unknown = " and ".join(encoding.unknown_functions)
        answer, solver = self._solve(encoding.failure())
        if answer == z3.unsat:
            domain = " over the reals" if encoding.is_over_reals else ""
            proviso = f" (whatever {unknown} gives)" if unknown else ""
            return "proved", f"proved by z3{domain}{proviso}"
        if answer == z3.sat and not unknown:
            return "wrong", _story_of_model(instance, encoding, solver)
        reason = f"z3 has no theory of {unknown}" if answer == z3.sat else "z3 ran out of time"
        complete = can_enumerate(instance) and not encoding.is_over_reals
        if not encoding.is_over_reals:
            difference = enumerate_inputs(instance) if complete else sample_inputs(instance)
            if difference is not None:
                return "wrong", _story_of_run(instance, difference)
        if complete:
            return "proved", f"proved by enumerating every input ({reason})"
        return (
            "unproved",
            f"for {_label(instance)}, {reason}, and the inputs are too many to enumerate",
        )

    def _solve(self, failure: Expression) -> tuple[z3.CheckSatResult, z3.Solver]:
        solver, failure = z3.Solver(ctx=self._context), z3.simplify(failure)
        # Signless and signed types mostly give the very same formula.
        if z3.is_false(failure) or failure.get_id() in self._impossible:
            return z3.unsat, solver
        solver.set(timeout=self._milliseconds)
        solver.add(failure)
        if (answer := solver.check()) == z3.unsat:
            self._impossible[failure.get_id()] = failure
        return answer, solver


def _story_of_model(instance: Instance, encoding: Encoding, solver: z3.Solver) -> str:
    if encoding.is_over_reals:
        model = solver.model()
        terms = {**encoding.inputs, "left side": encoding.before, "right side": encoding.after}
        return _story(instance, {k: str(model.eval(v, True)) for k, v in terms.items()})
    model = _smallest(encoding, solver)
    inputs = {name: model.eval(bits, True).as_long() for name, bits in encoding.inputs.items()}
    scalars = {
        name: bits
        for name, bits in inputs.items()
        if instance.rule.variables[name].sort == "scalar"
    }
    lanes = {name: np.array([bits]) for name, bits in inputs.items() if name not in scalars}
    if (difference := Runner(instance, scalars).first_difference(lanes)) is not None:
        return _story_of_run(instance, difference)
    shown = {name: _show(bits, instance.type_of(name)) for name, bits in inputs.items()}
    unsettled = "the result depends on a NaN's payload, or on an inactive lane of a merging op"
    return f"{_story(instance, shown)}\n  {unsettled}"


def _smallest(encoding: Encoding, solver: z3.Solver) -> z3.ModelRef:
    """Clears each input's bits from the top, wherever the sides still differ."""
    model = solver.model()
    solver.set(timeout=1000)
    for bits in encoding.inputs.values():
        for position in reversed(range(bits.size())):
            clear = z3.Extract(position, position, bits) == 0
            if not z3.is_true(model.eval(clear, True)):
                answer = solver.check(clear)
                if answer == z3.unknown:
                    return model
                if answer == z3.unsat:
                    continue
                model = solver.model()
            solver.add(clear)
    return model


def _story_of_run(instance: Instance, difference: Difference) -> str:
    shown = {
        name: _show(difference.inputs[name], instance.type_of(name))
        for name in instance.input_bits()
    }
    results = {"left side": difference.before, "right side": difference.after}
    return _story(instance, shown | {k: _show(v, instance.result_type) for k, v in results.items()})


def _story(instance: Instance, values: Mapping[str, str]) -> str:
    rows = {**values, **{name: f'"{mode}"' for name, mode in instance.modes.items()}}
    width = max(map(len, rows), default=0)
    lines = (f"  {name:>{width}} = {value}" for name, value in rows.items())
    return "\n".join([f"for {_label(instance)}, in a lane where", *lines])


def _show(bits: int, type_: str) -> str:
    if type_ == "mask":
        return "active" if bits else "inactive"
    number = f"{decode(bits, type_):.9}" if type_ in FLOAT else decode(bits, type_)
    return f"{number} (0x{bits:0{2 * WIDTHS[type_]}X} : {type_})"
