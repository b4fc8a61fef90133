"""Places tasks in time: in order within a pipe, in parallel between pipes and cores."""

from collections import deque
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

from ptoc.cost_model.kernel.jobs import Job
from ptoc.cost_model.kernel.tasks import Action, Task, Thread
from ptoc.cost_model.roofline import COMPONENTS, SCALAR


@dataclass
class _Pipe:
    queue: deque[Task] = field(default_factory=deque)
    free: float = 0
    """When it can start its next task."""
    drained: float = 0
    """When all that it has started is complete."""


@dataclass
class _Share:
    """A block's share of L2 and HBM. It serves one transfer at a time, the earliest first."""

    free: float = 0
    backlog: float = 0
    """The write-back of the last write. It fills idle time, and must end before the next write."""

    def serve(self, job: Job, start: float) -> float:
        """Returns when it is done."""
        self.backlog = max(0, self.backlog - max(0, start - self.free))
        self.free = max(self.free, start) + job.shared
        if job.write_back:
            self.free += self.backlog
            self.backlog = job.write_back
        return self.free


def schedule(threads: Sequence[Thread], issue_cycles: float) -> list[Task]:
    """Sets each task's times. Returns the waits that nothing answers, which take no time."""
    signals: dict[Hashable, tuple[float, str]] = {}
    cores = [_Core(thread, signals, issue_cycles) for thread in threads]
    share = _Share()
    unanswered: list[Task] = []
    while True:
        while sum(core.advance() for core in cores):
            pass
        # Whatever else is left waits for one of these transfers, and so starts after the first.
        if pipes := [pipe for core in cores for pipe in core.transferring()]:
            pipe = min(pipes, key=lambda pipe: pipe.queue[0].start)
            task = pipe.queue.popleft()
            assert task.job is not None
            _work(pipe, task, share.serve(task.job, task.start))
            continue
        waiting = [task for core in cores for task in core.blocked()]
        if not waiting:
            return unanswered
        task = min(waiting, key=lambda task: task.issued)
        signals[task.key] = (0, "")
        unanswered.append(task)


def total_cycles(thread: Thread) -> float:
    """When a scheduled thread ends, with the iterations that were left out."""

    def end(start: int, stop: int) -> float:
        return max((task.end for task in thread.tasks[start:stop]), default=0)

    omitted = sum(
        max(0, end(cut.middle, cut.stop) - end(cut.start, cut.middle)) * cut.repeats * cut.weight
        for cut in thread.cuts
        if cut.start < cut.middle
    )
    return end(0, len(thread.tasks)) + omitted


class _Core:
    """The scalar pipe sees every task, and passes on those that belong to other pipes."""

    def __init__(
        self, thread: Thread, signals: dict[Hashable, tuple[float, str]], issue_cycles: float
    ) -> None:
        self._signals, self._issue_cycles = signals, issue_cycles
        self._pipes = {component: _Pipe() for component in COMPONENTS}
        self._scalar = self._pipes[SCALAR]
        self._scalar.queue.extend(thread.tasks)
        used = {SCALAR, *(task.component for task in thread.tasks)}
        self._pipes = {name: pipe for name, pipe in self._pipes.items() if name in used}

    def transferring(self) -> list[_Pipe]:
        """The pipes that are ready for the shared memory. No other work stays at a pipe's head."""
        pipes = self._pipes.values()
        return [pipe for pipe in pipes if pipe.queue and pipe.queue[0].action is Action.WORK]

    def blocked(self) -> list[Task]:
        heads = (pipe.queue[0] for pipe in self._pipes.values() if pipe.queue)
        return [task for task in heads if task.action is Action.WAIT]

    def advance(self) -> bool:
        moved = False
        for pipe in self._pipes.values():
            while pipe.queue and self._step(pipe, pipe.queue[0]):
                pipe.queue.popleft()
                moved = True
        return moved

    def _step(self, pipe: _Pipe, task: Task) -> bool:
        if pipe is self._scalar:
            task.issued = pipe.free
            if task.component != SCALAR:
                task.issued = pipe.free = pipe.drained = pipe.free + self._issue_cycles
                self._pipes[task.component].queue.append(task)
                return True
        task.start = task.end = max(task.issued, pipe.free)
        if task.action is Action.WORK:
            if task.job is not None and task.job.shared:
                return False
            _work(pipe, task)
        elif task.action is Action.SIGNAL:
            self._signals[task.key] = (max(task.start, pipe.drained) + task.delay, task.component)
        elif task.action is Action.WAIT:
            if task.key not in self._signals:
                return False
            self._hold(pipe, task, *self._signals[task.key])
        elif pipe is not self._scalar:
            self._hold(pipe, task, pipe.drained, task.component)
        elif any(other.queue for other in self._pipes.values() if other is not pipe):
            return False
        else:
            ends = ((max(p.free, p.drained), name) for name, p in self._pipes.items())
            self._hold(pipe, task, *max(ends))
        return True

    @staticmethod
    def _hold(pipe: _Pipe, task: Task, until: float, culprit: str) -> None:
        task.end = pipe.free = max(task.start, until)
        task.stalled = max(0, task.end - max(task.start, pipe.drained))
        task.waited_for = culprit


def _work(pipe: _Pipe, task: Task, served: float = 0) -> None:
    assert task.job is not None
    pipe.free = max(task.start + task.job.cycles, served)
    task.end = max(pipe.drained, pipe.free + task.job.latency)
    task.active = task.end - max(task.start, pipe.drained)
    pipe.drained = task.end
