"""Runs a block of ops. Each op is prepared once, when its block is first reached."""

from collections.abc import Callable, Sequence
from functools import cached_property
from operator import itemgetter
from typing import Any, NamedTuple

from xdsl.ir import Block, Operation, SSAValue
from xdsl.traits import IsTerminator

from ptoc.interpreter._registry import cube_handler_for, handler_for
from ptoc.interpreter.engine.actions import Action, Frame, Resumable, Running
from ptoc.interpreter.engine.machine import Core
from ptoc.interpreter.hazards.demand import transfer_of
from ptoc.interpreter.hazards.dependence import register_keys
from ptoc.interpreter.hazards.findings import Fault, UnsupportedError
from ptoc.semantics.describe import DESCRIBERS, describe_to_run, form_of
from ptoc.semantics.evaluate import UndefinedError, form_evaluator
from ptoc.semantics.execute import Executor
from ptoc.semantics.scalars import scalar_executor

Fetch = Callable[[Frame], Sequence[Any]]


class _Step(NamedTuple):
    op: Operation
    action: Action | Resumable
    fetch: Fetch
    result_keys: tuple[int, ...]
    registers_in: tuple[int, ...]
    registers_out: tuple[int, ...]


class Body:
    def __init__(self, block: Block, structured: Callable[[Operation], Resumable | None]) -> None:
        """`structured` prepares the ops that run other bodies."""
        self.block = block
        self.ops = list(block.ops)
        self._structured = structured
        self._arguments = [id(argument) for argument in block.args]
        ends = bool(self.ops) and self.ops[-1].has_trait(IsTerminator, value_if_unregistered=False)
        self._work = self.ops[:-1] if ends else self.ops
        results = self.ops[-1].operands if ends else ()
        self._results = _fetch(results)
        self._registers_in, self._registers_out = register_keys(block.args), register_keys(results)

    @cached_property
    def _steps(self) -> list[_Step]:
        return [
            _Step(
                op,
                self._structured(op) or prepare(op),
                _fetch(op.operands),
                tuple(map(id, op.results)),
                register_keys(op.operands),
                register_keys(op.results),
            )
            for op in self._work
        ]

    def run(self, core: Core, frame: Frame, arguments: Sequence[Any] = ()) -> Running:
        """Returns the operands of the terminator."""
        launch, dependences = core.launch, core.accesses.order.dependences
        observer = launch.observer
        launch.runs[self] += 1
        launch.steps += len(self.ops)
        if launch.steps > launch.step_limit:
            raise self._over_limit(launch.step_limit)
        if core.flow.is_full:
            core.accesses.judge_loads(unfinished=self.block.parent_op())
        frame.update(zip(self._arguments, arguments, strict=True))
        if self._registers_in:
            dependences.receive(self._registers_in)
        if observer:
            observer.entered(self.block, arguments)
        for op, action, fetch, keys, registers_in, registers_out in self._steps:
            operands = fetch(frame)
            results: Any
            if isinstance(action, Resumable):
                dependences.pass_on(registers_in)
                results = yield from action.start(core, frame, operands)
                dependences.receive(registers_out)
            elif registers_in or registers_out:
                dependences.begin_op(registers_in)
                results = action(core, *operands)
                dependences.end_op(registers_out)
            else:
                results = action(core, *operands)
            if observer:
                results = observer.executed(op, operands, results or ()) or results
            if len(keys) == 1:
                frame[keys[0]] = results[0]
            elif keys:
                frame.update(zip(keys, results, strict=True))
        if self._registers_out:
            dependences.pass_on(self._registers_out)
        return self._results(frame)

    def _over_limit(self, limit: int) -> Fault:
        owner = self.block.parent_op()
        assert owner is not None
        return Fault("limit", owner, f"the run is still here after the limit of {limit:,} steps")


def _fetch(values: Sequence[SSAValue]) -> Fetch:
    keys = [id(value) for value in values]
    if len(keys) > 1:
        return itemgetter(*keys)
    if keys:
        key = keys[0]
        return lambda frame: (frame[key],)
    return lambda frame: ()


def prepare(op: Operation) -> Action | Resumable:
    """Raises UnsupportedError for an op that has no semantics."""
    if handler := handler_for(op.name):
        return handler(op)
    if op.name in DESCRIBERS:
        return _vector_action(op)
    if function := scalar_executor(op):
        return _scalar_action(op, function)
    if op.name.startswith("pto.") and (handler := cube_handler_for(op.name)):
        return handler(op)
    raise UnsupportedError(op)


def _vector_action(op: Operation) -> Action:
    form = form_of(op)
    semantics, function = describe_to_run(form), form_evaluator(form)
    if semantics is None or function is None:
        raise UnsupportedError(op, "ptoc has no semantics for these types or this mode")
    reads_ctrl = semantics.reads_ctrl
    transfer = transfer_of(semantics, form)

    def action(core: Core, *operands: Any) -> Sequence[Any]:
        results = function(*operands, ctrl=core.ctrl) if reads_ctrl else function(*operands)
        core.flow.computed(transfer, operands, results)
        return results

    return action


def _scalar_action(op: Operation, function: Executor) -> Action:
    def action(core: Core, *operands: Any) -> Sequence[Any]:
        try:
            return function(*operands)
        except UndefinedError as error:
            core.launch.log.report("undefined", op, f"{error.diagnostic.message}; ptoc gives 0")
            return (0,)

    return action
