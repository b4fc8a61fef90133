"""Searches for values of the knobs that take each loop and branch each way, at the least cost.

From a launch that works, one knob at a time is swept over a grid. Where two neighbours lie on
either side of an outcome that has not been seen, the gap is halved. A launch that reaches something
new is swept in its turn. All of this takes only forecasts.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from xdsl.ir import Operation

from ptoc.dialects.pto.types import REGISTER_BYTES, MaskType
from ptoc.equivalence.testing._dry_run import COMPARISONS, MOST_TRIPS, SEVERAL, is_work
from ptoc.equivalence.testing._inputs import BLOCKS, LOADED, SPACING, Inputs, Knob, Settings
from ptoc.equivalence.testing._steering import SCALAR_LOADS, deciding_operands

Goal = tuple[Any, Any]
"""An event of either side, or a knob in a tuple of its own, with a value that is worth a try."""

_FIRST_GUESSES = (2, 1, 32, 64, 0, 8, 128, 256)
_ALIGNED_GUESSES = (32, 64, 128)
_RANDOM_GUESSES = 24
_USUAL: dict[Knob, int] = {BLOCKS: 2, SPACING: 2}
_SPECIAL: dict[Knob, Sequence[int]] = {BLOCKS: (1, 2, 3, 8), SPACING: (0, 1, 2, -1, -3, 33)}
_LIMITS = [
    edge
    for bits in (8, 16, 32, 64)
    for edge in (-(1 << bits - 1), (1 << bits - 1) - 1, 1 << bits - 1, (1 << bits) - 1, 1 << bits)
]
_GRID = (*(1 << bits for bits in (*range(13), 14, 18, 20, 24, 28)), 3, 5)
_MOST_FOUND = 16
_WIDEST_GAP = 1 << 32
_SWEEPS = 6
"""From so many launches, a loop or a branch is sought to go its other ways."""
_EFFORT = 300_000
"""The ops that the forecasts for that may evaluate."""
_OVERHEAD = 20_000
"""Added to a launch's steps when launches are ranked, so that a few broad ones win."""
_MOST_FAILURES = 6
"""After so many launches for a goal have failed, it is given up."""


@dataclass(eq=False)
class Launch:
    """Values for the knobs, and what is forecast for them."""

    settings: Settings
    steps: int
    goals: frozenset[Goal] = frozenset()
    is_sound: bool = True
    """BEFORE is not expected to fault."""
    is_suspect: bool = False
    """AFTER is expected to fault or to overflow, and BEFORE is not."""
    work: int = 0
    """How many of the bodies and tails that depend on the knobs it runs."""
    uses: int = 0
    has_failed: bool = False


class Search:
    def __init__(self, inputs: Inputs, random: np.random.Generator, most_steps: int) -> None:
        self._inputs, self._knobs, self._random = inputs, inputs.knobs, random
        self._most_steps = most_steps
        self._tails = _tails([op for side in inputs.sides for op in side.ops])
        self._special = {knob: self._special_values(knob) for knob in self._knobs}
        self._sites = {op for each in inputs.dry_runs for op in each.sites}
        self._launches: dict[tuple[int, ...], Launch] = {}
        self._effort = 0
        self._seen: set[Goal] = set()
        """The goals that some usable launch is forecast to reach."""
        self._bases: list[Launch] = []
        """Those that reached something new, and are swept in turn."""
        self._tried: set[Goal] = set()
        self._reached: set[Goal] = set()
        """Those that were tried on data that shows mistakes."""
        self._failures: defaultdict[Goal, int] = defaultdict(int)
        self._misaligned_anyway = {
            op
            for guess in _ALIGNED_GUESSES
            for op, outcome in inputs.forecasts(self._alike(guess, 0))[0].events
            if outcome == "misaligned"
        }
        self._explore()

    @property
    def fewest_steps(self) -> int:
        return min((not each.is_sound, each.steps) for each in self._launches.values())[1]

    def guess_misaligns(self, op: Operation) -> bool:
        """Whether a misaligned access may be the fault of the values chosen, not of the kernel."""
        guessed = self._inputs.dry_runs[0].guessed_addresses
        return op not in self._misaligned_anyway and not guessed.isdisjoint(op.operands)

    def broad(self) -> Launch | None:
        """A launch that runs much of the kernel, so that its data matters. They take turns."""
        usable = list(self._usable())
        most = max((launch.work for launch in usable), default=0)

        def rank(launch: Launch) -> float:
            is_tame = all(-1 <= value <= 1 << 16 for value in launch.settings.values())
            gain = launch.work + 1 + len(launch.goals - self._tried) / 2 if is_tame else 0.1
            return gain / (launch.steps + _OVERHEAD) / (1 + launch.uses / 8)

        return max((each for each in usable if 3 * each.work >= 2 * most), key=rank, default=None)

    def reaching_further(self, most_steps: int, *, essential: bool) -> Launch | None:
        """The launch that reaches the most new goals for its steps, if any reaches one."""
        for _ in range(_MOST_FAILURES):
            wanted = {
                goal for goal in self._seen - self._reached if self._failures[goal] < _MOST_FAILURES
            }
            wanted = set(filter(self._is_essential, wanted)) if essential else wanted
            ranked = {
                launch: len(launch.goals & wanted) / (launch.steps + _OVERHEAD)
                for launch in self._usable()
                if essential or launch.steps <= most_steps
            }
            best = max(ranked, key=ranked.__getitem__, default=None)
            if not (best and ranked[best]):
                break
            goals = best.goals & wanted
            best = self._cheapened(best, goals)
            if best.steps > most_steps and not best.is_suspect:
                # A later trip is dear to reach. A loop or a branch that goes a new way may not be.
                best = self._cheapened(
                    best, frozenset(g for g in goals if isinstance(g[1], int)) or goals
                )
            if best.steps <= most_steps or best.is_suspect:
                return best
            self._failures.update(dict.fromkeys(goals, _MOST_FAILURES))
        return None

    def any(self, most_steps: int) -> Launch | None:
        launches = [each for each in self._usable() if each.steps <= most_steps]
        fewest = min((each.uses for each in launches), default=0)
        launches = [each for each in launches if each.uses == fewest]
        return launches[self._random.integers(len(launches))] if launches else None

    def last_resorts(self) -> list[Launch]:
        """What is left to try if forecasts led to nothing."""
        launches = dict.fromkeys(self._launch(self._alike(guess)) for guess in _FIRST_GUESSES)
        return [each for each in launches if not each.has_failed and each.steps <= self._most_steps]

    def note_success(self, launch: Launch, counts: bool) -> None:
        """`counts` if the data was such that a mistake in the scalars would show."""
        launch.uses += 1
        launch.is_sound = True
        self._tried |= launch.goals
        if counts:
            self._reached |= launch.goals

    def note_failure(self, launch: Launch) -> None:
        launch.has_failed = not launch.uses
        for goal in launch.goals - self._reached:
            self._failures[goal] += 1

    def _usable(self) -> Iterator[Launch]:
        return (each for each in self._launches.values() if self._is_usable(each))

    def _is_usable(self, launch: Launch) -> bool:
        return launch.is_sound and not launch.has_failed and launch.steps <= self._most_steps

    def _is_essential(self, goal: Goal) -> bool:
        site, outcome = goal
        if site not in self._sites or site.name in COMPARISONS:
            return False
        return not isinstance(outcome, int) or (bool(site.regions) and outcome in (0, 1, SEVERAL))

    def _explore(self) -> None:
        for guess in _FIRST_GUESSES:
            self._launch(self._alike(guess))
        if not self._knobs:
            return
        named = [int(number) for number in self._inputs.constants if 1 < number <= 1 << 16]
        for _ in range(_RANDOM_GUESSES):
            self._launch({knob: self._random_value(knob, named) for knob in self._knobs})
        first = self.broad() or self._launch(self._alike(1))
        self._bases.insert(0, first)
        swept: Counter[Operation] = Counter()
        for base in self._bases:
            met = {site for site, _ in base.goals if site in self._sites and site.regions}
            open_ = [op for op in met if swept[op] < _SWEEPS and self._unseen(op, essential=True)]
            swept.update(open_)
            for knobs in self._directions(self._knobs_behind(open_)):
                self._sweep(base, knobs, _EFFORT)
        most_effort = self._effort + _EFFORT // 2
        for knobs in self._directions(set(self._knobs)):
            self._sweep(first, knobs, most_effort)

    def _directions(self, knobs: set[Knob]) -> list[list[Knob]]:
        """Each knob alone; then the tables together, and all, as a minimum of two needs."""
        ordered = [knob for knob in self._knobs if knob in knobs]
        counts = [knob for knob in ordered if knob not in _USUAL]
        tables = [knob for knob in counts if isinstance(knob, Operation)]
        groups = [*((knob,) for knob in ordered), tuple(tables), tuple(counts)]
        return [list(each) for each in dict.fromkeys(groups) if each]

    def _knobs_behind(self, sites: Sequence[Operation]) -> set[Knob]:
        knobs: set[Knob] = {BLOCKS, LOADED} if sites else set()
        inputs = self._inputs
        for side, steering in zip(inputs.sides, inputs.steerings, strict=True):
            behind = steering.behind(value for op in sites for value in deciding_operands(op))
            knobs.update(k for k, value in enumerate(side.kernel.arguments) if value in behind)
            if not behind.isdisjoint(op.results[0] for op in side.ops if op.name in SCALAR_LOADS):
                # AFTER finds in a table what BEFORE's load of the same entry put there.
                ours = [op for op in inputs.tables if op.results[0] in behind]
                knobs.update(ours or inputs.tables)
        return knobs

    def _sweep(self, base: Launch, knobs: Sequence[Knob], most_effort: int) -> None:
        def at(value: int) -> Launch:
            return self._launch({**base.settings, **dict.fromkeys(knobs, value)})

        def bisect(low: int, high: int) -> None:
            if high - low > 1 and self._effort < most_effort and self._straddle(at(low), at(high)):
                at(middle := (low + high) // 2)
                bisect(low, middle)
                bisect(middle, high)

        found = (each.settings[knobs[0]] for each in self._bases[-_MOST_FOUND:])
        grid = {*self._special[knobs[0]], *(() if knobs[0] in _USUAL else _GRID), *found}
        points = []
        for value in sorted(value for value in grid if value in self._knobs[knobs[0]]):
            if self._effort > most_effort:
                break
            points.append(value)
            # Still larger values would only run longer.
            if at(value).steps > self._most_steps and value > 0:
                break
        for low, high in pairwise(points):
            if high - low <= _WIDEST_GAP:
                bisect(low, high)

    def _straddle(self, first: Launch, second: Launch) -> bool:
        """Whether an outcome that has not been seen lies between those of two launches."""
        if min(first.steps, second.steps) > self._most_steps:
            return False
        differing = {site for site, _ in first.goals ^ second.goals if site in self._sites}
        for site in differing:
            if unseen := self._unseen(site):
                goals = first.goals | second.goals
                met = [each for each in _outcomes(site) if (site, each) in goals]
                if any(met[0] < each < met[-1] and each not in met for each in unseen if met):
                    return True
        return False

    def _unseen(self, site: Operation, essential: bool = False) -> list[int]:
        goals = ((site, each) for each in _outcomes(site))
        wanted = (goal for goal in goals if not essential or self._is_essential(goal))
        return [goal[1] for goal in wanted if goal not in self._seen]

    def _launch(self, settings: Settings) -> Launch:
        settings = {k: min(max(settings[k], r[0]), r[-1]) for k, r in self._knobs.items()}
        key = tuple(settings.values())
        if key in self._launches:
            return self._launches[key]
        launch = self._launches[key] = self._forecast(settings)
        new = launch.goals - self._seen
        if self._is_usable(launch):
            self._seen |= new
            # An equality counts too, as it may be one of several that a branch needs.
            outcomes = ((site, n) for site, n in new if site in self._sites and isinstance(n, int))
            if any(self._is_essential(goal) or goal[1] == 0 for goal in outcomes):
                self._bases.append(launch)
        elif not launch.is_sound and any(map(self._is_essential, new)) and self._effort < _EFFORT:
            self._launch(
                {k: v if k in _USUAL or v < 8 else v + -v % 32 for k, v in settings.items()}
            )
        return launch

    def _forecast(self, settings: Settings) -> Launch:
        before, *others = self._inputs.forecasts(settings)
        self._effort += sum(each.effort + 20 for each in (before, *others))
        troubles = {(op, kind) for op, kind in before.events if isinstance(kind, str)}
        kinds = {kind for _, kind in troubles}
        is_sound = "fault" not in kinds and all(
            op in self._misaligned_anyway for op, kind in troubles if kind == "misaligned"
        )
        goals: set[Goal] = {event for event in before.events if event not in troubles}
        goals.update(((k,), value) for k, value in settings.items() if value in self._special[k])
        is_suspect = False
        for event in (event for other in others for event in other.events):
            if not isinstance(event[1], str):
                goals.add(event)
            elif event[1] not in kinds:
                goals.add(event)
                is_suspect = True
        # More trips than several are as good as several.
        goals.update(
            [
                (site, SEVERAL)
                for site, n in goals
                if n == MOST_TRIPS and site in self._sites and site.regions
            ]
        )
        work = len(
            {site for site, outcome in goals if site in self._sites and is_work(site, outcome)}
        )
        return Launch(settings, before.steps, frozenset(goals), is_sound, is_suspect, work)

    def _cheapened(self, launch: Launch, goals: frozenset[Goal]) -> Launch:
        """Lowers the knobs that `goals` do not need."""
        for knob in self._knobs:
            old = launch.settings[knob]
            for value in (
                each for each in (1, 2, 3, old // 16, old // 4, old // 2) if 0 < each < old
            ):
                if launch.steps < _OVERHEAD // 4:
                    return launch
                other = self._launch({**launch.settings, knob: value})
                if other.steps >= launch.steps:
                    break
                if self._is_usable(other) and goals <= other.goals:
                    launch = other
                    break
        return launch

    def _alike(self, value: int, spacing: int = _USUAL[SPACING]) -> Settings:
        usual = _USUAL | {SPACING: spacing}
        return {knob: usual.get(knob, value) for knob in self._knobs}

    def _special_values(self, knob: Knob) -> Sequence[int]:
        values = _SPECIAL.get(knob) or (-1, 0, 1, 2, *self._tails, *_LIMITS)
        return [value for value in values if value in self._knobs[knob]]

    def _random_value(self, knob: Knob, named: Sequence[int]) -> int:
        random = self._random
        if knob in _SPECIAL:
            return int(random.choice(_SPECIAL[knob]))
        near_named = random.choice(named or [2]) + random.integers(-1, 2)
        small, medium, large = random.integers((0, 4, 64), (4, 64, 640))
        # A negative entry of a table commonly means that there is nothing.
        other = -1 << 12 if isinstance(knob, Operation) else random.integers(1, 4)
        tail = random.choice(self._tails)
        return int([small, medium, large, near_named, tail, other][random.integers(6)])


def _outcomes(site: Operation) -> Iterable[int]:
    """Those that follow one another as a knob rises."""
    if site.name in COMPARISONS:
        return range(-2, 3)
    return range(2 if site.name == "scf.if" else MOST_TRIPS + 1 if site.regions else 0)


def _tails(ops: Sequence[Operation]) -> list[int]:
    """The counts within 1 of a register's lanes."""
    widths = {type_.width for op in ops for type_ in op.result_types if isinstance(type_, MaskType)}
    return [
        REGISTER_BYTES // width + step for width in sorted(widths or {4}) for step in (-1, 0, 1)
    ]
