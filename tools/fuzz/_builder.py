"""Writes a kernel as text, and remembers which values are in scope."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple, TypeVar

T = TypeVar("T")


class Value(NamedTuple):
    name: str
    type: str

    def __str__(self) -> str:
        return self.name

    @property
    def element(self) -> str:
        """The element type of a vector."""
        return self.type.split("x", 1)[1][:-1]


class Counter(NamedTuple):
    """A loop's counter. It counts in `unit`s: iterations, or as PTOAS often does, elements."""

    value: Value
    unit: int = 1
    most: int = 8
    """The units that it may reach."""


@dataclass
class Scope:
    values: list[Value] = field(default_factory=list)
    shared: dict[str, Value] = field(default_factory=dict)
    counter: Counter | None = None


class Builder:
    def __init__(self, random: Random, size: int, trees_only: bool) -> None:
        self.random = random
        self.size = size
        """No further statement starts once the vecscopes have this many lines."""
        self.trees_only = trees_only
        self.slip_rate = self.pick((0.0, 0.0, 0.04, 0.15))
        self.arguments: dict[str, str] = {}
        self.inputs: dict[str, int] = {}
        """For each element type that is loaded, the UB address of its data."""
        self.outputs: list[int] = []
        self.earlier_outputs: list[int] = []
        """The areas that earlier vecscopes stored to."""
        self.header: list[str] = []
        self.lines: list[str] = []
        self._scopes = [Scope()]
        self._names = 0

    def pick(self, options: Sequence[T]) -> T:
        return self.random.choice(options)

    def weighted(self, weights: dict[T, float]) -> T:
        return self.random.choices(list(weights), list(weights.values()))[0]

    def chance(self, probability: float) -> bool:
        return self.random.random() > 1 - probability

    def slips(self) -> bool:
        """Whether to get this step of a familiar pattern slightly wrong."""
        return self.chance(self.slip_rate)

    def fresh(self, type_: str) -> Value:
        self._names += 1
        return Value(f"%v{self._names}", type_)

    def line(self, text: str) -> None:
        self.lines.append("  " * len(self._scopes) + text)

    def emit(self, text: str, *types: str) -> list[Value]:
        results = [self.fresh(type_) for type_ in types]
        self.line(f"{names(results)} = {text}" if results else text)
        self.publish(results)
        return results

    def op(self, name: str, operands: Sequence[Value], result: str, extra: str = "") -> Value:
        """An op in the usual syntax. `extra` follows the operands: `, "lt"` or attributes."""
        text = f"pto.{name} {names(operands)}{extra} : {types(operands)} -> {result}"
        return self.emit(text, result)[0]

    def pair(self, name: str, first: Value, second: Value) -> list[Value]:
        both = types([first, second])
        return self.emit(f"pto.{name} {first}, {second} : {both} -> {both}", *[first.type] * 2)

    def arith(self, name: str, first: Value, second: Value) -> Value:
        return self.shared(f"arith.{name} {first}, {second} : {first.type}", first.type)

    def convert(self, name: str, value: Value, type_: str) -> Value:
        if value.type == type_:
            return value
        return self.shared(f"arith.{name} {value} : {value.type} to {type_}", type_)

    def shared(self, text: str, type_: str) -> Value:
        """A pure op, which is usually not repeated where an equal one is in scope."""
        for scope in self._scopes:
            if text in scope.shared and not self.chance(0.1):
                return scope.shared[text]
        value = self._scopes[-1].shared[text] = self.emit(text, type_)[0]
        return value

    def at_top(self, text: str, type_: str) -> Value:
        top = self._scopes[0].shared
        if text not in top:
            top[text] = self.fresh(type_)
            self.header.append(f"  {top[text]} = {text}")
        return top[text]

    def constant(self, literal: int | str, type_: str = "index") -> Value:
        return self.at_top(f"arith.constant {literal} : {type_}", type_)

    def argument(self, name: str, type_: str) -> Value:
        self.arguments[f"%{name}"] = type_
        return Value(f"%{name}", type_)

    def publish(self, values: Sequence[Value]) -> None:
        self._scopes[-1].values.extend(values)

    def visible(self, prefix: str) -> list[Value]:
        """The values in scope whose type starts with `prefix`, oldest first."""
        return [v for scope in self._scopes for v in scope.values if v.type.startswith(prefix)]

    def recent(self, prefix: str) -> Value | None:
        values = self.visible(prefix)
        return self.pick(values if self.chance(0.4) else values[-3:]) if values else None

    @property
    def counters(self) -> list[Counter]:
        return [scope.counter for scope in self._scopes if scope.counter]

    @property
    def depth(self) -> int:
        return len(self._scopes) - 1

    @contextmanager
    def region(
        self, opening: str, arguments: Sequence[Value] = (), counter: Counter | None = None
    ) -> Iterator[None]:
        self.line(f"{opening} {{")
        self._scopes.append(Scope(list(arguments), counter=counter))
        yield
        self._scopes.pop()
        self.line("}")


def names(values: Sequence[Value]) -> str:
    return ", ".join(value.name for value in values)


def types(values: Sequence[Value]) -> str:
    return ", ".join(value.type for value in values)
