"""Finds inputs on which BEFORE runs to its end, with buffers of the size that it touches."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from ptoc.equivalence.testing._buffers import LARGEST_BUFFER
from ptoc.equivalence.testing._data import DataSource, Style
from ptoc.equivalence.testing._inputs import Inputs, LoadWatcher, Settings, table_entry
from ptoc.equivalence.testing._search import Launch, Search
from ptoc.equivalence.testing._subject import Input, Run, Subject
from ptoc.interpreter.engine.machine import Observer
from ptoc.interpreter.hazards.findings import Fault, UnsupportedError, note
from ptoc.interpreter.hazards.memory import Memory, Touch
from ptoc.interpreter.program import STEP_LIMIT
from ptoc.support.diagnostics import Diagnostic

_FIRST_ROOM = 1 << 26
_SPARE_STEPS = 100_000
_UNDERESTIMATE = 8
"""How many times its forecast a run may take."""
_LEARNING_ROUNDS = 5
_MOST_FAILED_LAUNCHES = 40
NO_SEMANTICS = "an op without semantics"


class Sample(NamedTuple):
    input: Input
    run: Run
    launch: Launch
    style: Style | None
    """None if the data was changed after it was drawn."""


class _DiscardError(Exception):
    def __init__(self, reason: str, diagnostic: Diagnostic) -> None:
        self.reason, self.diagnostic = reason, diagnostic


class _NoRoomError(Exception):
    """A run reached past the room that a buffer was given, which has now grown."""


class Sampler:
    def __init__(
        self,
        subject: Subject,
        pins: Mapping[int, Any],
        blocks: int | None,
        random: np.random.Generator,
        rival: Subject | None = None,
        *,
        most_steps: int = STEP_LIMIT,
        buffers_may_move: bool = False,
    ) -> None:
        """`rival` is the kernel that `subject` will be compared with."""
        self._subject = subject
        sides = [subject, rival] if rival else [subject]
        self.inputs = Inputs(sides, pins, blocks, random, buffers_may_move)
        self.search = Search(self.inputs, random, most_steps)
        self.discarded: Counter[str] = Counter()
        self.first_failure: Diagnostic | None = None
        self._has_learnt = False
        self._worked: list[Launch] = []
        self._failed_launches = 0
        self._tables: set[int] = set()

    @property
    def steering_buffers(self) -> set[int]:
        """Those in which indices or counts have been found."""
        return self._tables | (data.inputs() if (data := self.inputs.index_data) else set())

    @property
    def has_given_up(self) -> bool:
        return self._failed_launches >= _MOST_FAILED_LAUNCHES

    def sample(self, style: Style, *, repeats: bool = False) -> Sample | None:
        """From a launch that runs much of the kernel or, failing that, from any that works."""
        while not self.has_given_up and (launch := self.search.broad()):
            if found := self.sample_of(launch, style, repeats=repeats):
                return found
            if launch.uses:
                return None
        for launch in self._worked[:1] or self.search.last_resorts():
            if found := self.sample_of(launch, style, repeats=repeats):
                return found
        return None

    def sample_of(self, launch: Launch, style: Style, *, repeats: bool = False) -> Sample | None:
        """If the data keeps BEFORE from running, milder data takes its place."""
        milder = [style] * (bool(launch.uses) or repeats) + [DataSource.moderate]
        reason = None
        for attempt, each in enumerate([style, *milder]):
            try:
                found = self._attempt(launch, each, attempt > 0, repeats and not attempt)
            except _DiscardError as discard:
                self.first_failure = self.first_failure or discard.diagnostic
                self.discarded[discard.reason] += reason is None
                reason = discard.reason
                if reason in (NO_SEMANTICS, "too large") or (
                    reason == "limit" and not self.inputs.index_data
                ):
                    break
            else:
                self.search.note_success(launch, each in (DataSource.ordinary, DataSource.moderate))
                self._worked.append(launch)
                return found
        self.search.note_failure(launch)
        self._failed_launches += 8 if reason == "limit" else 1
        return None

    def adopt(self, input_: Input) -> Sample | None:
        """From an input that was made elsewhere."""
        try:
            run = self._checked(self._launch(input_, STEP_LIMIT), strictly=False)
        except _DiscardError as discard:
            self.first_failure = discard.diagnostic
            return None
        return Sample(input_, run, Launch({}, run.result.steps), None)

    def rerun(self, input_: Input, like: Run) -> Run | None:
        """The run of a changed input, if it still goes to its end."""
        with suppress(_DiscardError):
            run = self._launch(input_, 2 * like.result.steps + _SPARE_STEPS)
            return self._checked(run, strictly=not any(h.kind == "undefined" for h in like.hazards))
        return None

    def _attempt(self, launch: Launch, style: Style, cautious: bool, repeats: bool) -> Sample:
        if self.inputs.index_data and (cautious or not self._has_learnt):
            self._learn_index_data(launch)
        input_ = self.inputs.draw(style, launch.settings, cautious=cautious, repeats=repeats)
        # A scatter whose lanes collide even on the mildest data is tested in lane order.
        strictly = not (cautious and style is DataSource.moderate)
        return Sample(input_, self._checked(self._fitted(input_, launch), strictly), launch, style)

    def _fitted(self, input_: Input, launch: Launch, observer: Observer | None = None) -> Run:
        """Runs BEFORE, and so settles the size of each buffer and the entries of each table."""
        limit = _UNDERESTIMATE * launch.steps + _SPARE_STEPS
        supplier = _Supplier(self.inputs, input_, launch.settings)
        while True:
            supplier.restart()
            with suppress(_NoRoomError):
                run = self._launch(
                    input_, limit if self.inputs.knobs else STEP_LIMIT, observer, supplier
                )
                if not supplier.was_late or observer:
                    break
        self._tables.update(position for position, _ in supplier.entries)
        # With no room to spare, an access that only the other kernel makes is out of bounds.
        for position, reach in supplier.reach.items():
            buffer = input_.buffer(position)
            buffer.size = run.memories["gm", (position,)].size = (
                reach + -reach % buffer.dtype.itemsize
            )
        return run

    def _launch(
        self,
        input_: Input,
        limit: int,
        observer: Observer | None = None,
        supplier: "_Supplier | None" = None,
    ) -> Run:
        try:
            return self._subject.run(input_, limit, observer, supplier)
        except Fault as fault:
            raise _DiscardError(fault.kind, fault.diagnostic) from None
        except UnsupportedError as error:
            raise _DiscardError(NO_SEMANTICS, error.diagnostic) from None
        except MemoryError:
            function = self._subject.kernel.function
            message = f"@{self._subject.kernel.name} needs more memory than there is"
            raise _DiscardError("too large", note(function, message)) from None

    def _checked(self, run: Run, strictly: bool) -> Run:
        """Overrunning a pinned buffer is the user's choice. Overrunning ours is our bad guess."""
        pinned = {f"argument {position}" for position in self.inputs.pins}
        for hazard in run.hazards if strictly else run.result.hazards:
            strays = any(span.memory not in pinned for span in hazard.ranges)
            if (
                hazard.kind == "undefined"
                or (hazard.kind == "out-of-bounds" and strays)
                or (hazard.kind == "misaligned" and self.search.guess_misaligns(hazard.op))
            ):
                raise _DiscardError(hazard.kind, hazard.diagnostic)
        return run

    def _learn_index_data(self, launch: Launch) -> None:
        """Zeros are safe as indices and as counts, and each round may uncover further loads."""
        data, self._has_learnt = self.inputs.index_data, True
        assert data is not None
        for _ in range(_LEARNING_ROUNDS):
            input_ = self.inputs.draw(DataSource.zeros, launch.settings, cautious=True)
            watcher = LoadWatcher()
            with suppress(_DiscardError):
                self._fitted(input_, launch, watcher)
            if not data.learn(watcher):
                return


class _Supplier:
    """Gives the buffers room, and the tables their entries, as BEFORE reaches for them."""

    def __init__(self, inputs: Inputs, input_: Input, settings: Settings) -> None:
        self._buffers = {position: input_.buffer(position) for position in inputs.made_up}
        self._settings = settings
        self.entries: set[tuple[int, int]] = set()
        self._rooms = dict.fromkeys(self._buffers, _FIRST_ROOM)

    def restart(self) -> None:
        self.reach = dict.fromkeys(self._buffers, 0)
        self.was_late = False
        """An entry went into a buffer that had been used otherwise, so the run must be repeated."""
        self._used_otherwise: set[int] = set()
        for position, buffer in self._buffers.items():
            buffer.size = self._rooms[position] - self._rooms[position] % buffer.dtype.itemsize

    def __call__(self, memory: Memory, touch: Touch) -> None:
        position = memory.key[0]
        if (buffer := self._buffers.get(position)) is None:
            return
        if touch.low < 0 or touch.high > LARGEST_BUFFER:
            where = "before the start of" if touch.low < 0 else "more than 1 TiB into"
            raise Fault(
                "out-of-bounds", touch.op, f"'{touch.op.name}' reaches {where} {memory.name}"
            )
        if touch.high > buffer.size:
            self._rooms[position] = 2 * touch.high
            raise _NoRoomError
        self.reach[position] = max(self.reach[position], touch.high)
        if touch.op not in self._settings:
            self._used_otherwise.add(position)
        elif (position, touch.low) not in self.entries:
            self.entries.add((position, touch.low))
            entry = table_entry(touch.op, touch.low, self._settings)
            cells = touch.addresses()
            memory.data[cells] = np.array([entry], f"u{len(cells)}").view(np.uint8)
            buffer.put(cells, memory.data[cells])
            self.was_late |= position in self._used_otherwise
