"""Splits `ptoas`'s command line between the run that lowers and the run that ends the build."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Flag, auto


class Step(Flag):
    LOWER = auto()
    BACK_END = auto()
    BOTH = LOWER | BACK_END


_SYNC_MODES = (
    "enable-insert-sync",
    "enable-bufid_sync",
    "enable-inject-barrier-all-sync",
    "enable-graph-sync-solver",
)

# The options of PTOAS 0.60. A trailing `=` marks those that need a value.
_OPTIONS = {
    Step.BOTH: (
        "pto-arch=",
        "pto-level=",
        "cann-output-version=",
        "vpto-disable-align-chain-verification",
    ),
    Step.LOWER: (
        # In the second run it would compile a mixed kernel's two halves apart.
        "pto-backend=",
        *_SYNC_MODES,
        "enable-bufid-sync-debug",
        "graph-sync-solver-event-id-max=",
        "pto-insert-sync-debug=",
        "plan-memory-impl=",
        "plan-memory-order-by-size",
        "enable-op-fusion",
        "enable-vexpdif-fusion",
        "enable-unroll-after-loop-fusion",
        "enable-shape-inference",
        "enable-vfsim-costmodel-optimization",
        "dump-vfsim-unroll-test",
        "disable-infer-layout",
        "enable-tile-op-expand",
        "emit-addptr-trace",
        "vmi-prefer-lane-stride-narrowing",
        "vpto-lowering-strategy=",
        "pto-print-seam-ir",
        "pto-seam-ir-file=",
    ),
    Step.BACK_END: (
        "emit-vpto-llvm-ir",
        "enable-vpto-soft-postupdate",
        "vpto-scheduler=",
        "vpto-print-ir",
        "dump-vpto-ir",
        "vpto-fix-vfsimt-size=",
        "enable-bisheng-vec-misched",
        "bisheng-vf-auto-sync=",
        "simt-fastmath",
    ),
}
_STEPS = {name.rstrip("="): step for step, names in _OPTIONS.items() for name in names}
_VALUED = {"o"} | {name[:-1] for names in _OPTIONS.values() for name in names if name[-1] == "="}

# With one of these, `ptoas` stops before its back end.
_OTHER_MODES = (
    "emit-vpto",
    "emit-pto-ir",
    "version",
    "h",
    "help",
    "help-hidden",
    "help-list",
    "help-list-hidden",
)
_GENERIC = "mlir-print-op-generic"
_NAMES_AN_OUTPUT = re.compile("emit|output|backend|^o")
"""An unknown option of such a name may change what a run produces."""


@dataclass(frozen=True)
class Option:
    name: str
    value: str | None
    words: tuple[str, ...]
    """The option as it was typed, to be handed on like that."""

    @property
    def is_on(self) -> bool:
        return self.value not in ("0", "false", "False", "FALSE")

    @property
    def step(self) -> Step | None:
        """An unknown option goes to both runs: the stage that reads it may be in either."""
        if self.is_known:
            return _STEPS.get(self.name, Step.BOTH if self.name.startswith("mlir-") else None)
        return None if _NAMES_AN_OUTPUT.search(self.name) else Step.BOTH

    @property
    def is_known(self) -> bool:
        return self.name in (*_STEPS, "o", *_OTHER_MODES) or self.name.startswith("mlir-")


@dataclass(frozen=True)
class CommandLine:
    """Arguments, read as LLVM reads them: `-a=b`, `--a=b` and `--a b` are one option."""

    words: tuple[str, ...]
    options: tuple[Option, ...]
    inputs: tuple[str, ...]

    @classmethod
    def parse(cls, words: Sequence[str]) -> "CommandLine":
        options: list[Option] = []
        inputs: list[str] = []
        rest = iter(words)
        for word in rest:
            name, equals, value = word.removeprefix("-").removeprefix("-").partition("=")
            if word == "--":
                inputs.extend(rest)
            elif word == "-" or not word.startswith("-"):
                inputs.append(word)
            elif equals:
                options.append(Option(name, value, (word,)))
            elif name in _VALUED and (following := next(rest, None)) is not None:
                options.append(Option(name, following, (word, following)))
            else:
                options.append(Option(name, None, (word,)))
        return cls(tuple(words), tuple(options), tuple(inputs))

    def find(self, name: str) -> Option | None:
        return next((option for option in reversed(self.options) if option.name == name), None)

    def value(self, name: str) -> str | None:
        option = self.find(name)
        return option.value if option else None

    @property
    def input(self) -> str:
        # The value of an unknown option looks like an input, and usually comes before the real one.
        return self.inputs[-1] if self.inputs else "-"

    @property
    def stops_before_back_end(self) -> bool:
        return self._any_on(_OTHER_MODES)

    @property
    def inserts_sync(self) -> bool:
        return self._any_on(_SYNC_MODES)

    @property
    def may_sync_twice(self) -> bool:
        """`--enable-insert-sync` leaves a function alone that has flags already."""
        return self._any_on([mode for mode in _SYNC_MODES if mode != "enable-insert-sync"])

    def unroutable(self) -> str | None:
        """The first argument for which it is not known which run needs it."""
        for option in self.options:
            if not (option.step or option.is_known) or (
                option.name in _VALUED and option.value is None
            ):
                return option.words[0]
        return next(iter(self.inputs[:-1]), None)

    def lowering(self, source: str, lowered: str, *, generic: bool) -> list[str]:
        """In generic form, ptoc can read an op whose syntax it does not know."""
        added = [] if self.find("pto-backend") else ["--pto-backend=vpto"]
        added += [f"--{_GENERIC}"] if generic and not self.find(_GENERIC) else []
        return [*self._words_for(Step.LOWER), *added, "--emit-vpto", source, "-o", lowered]

    def back_end(self, optimized: str, *, links: bool = False, lowers: bool = False) -> list[str]:
        """`links`: the file's children are compiled apart. `lowers`: some are still source."""
        words = self._words_for(Step.BOTH if lowers else Step.BACK_END)
        if links and not lowers and (backend := self.find("pto-backend")):
            words += backend.words
        output = [word for option in self.options if option.name == "o" for word in option.words]
        return [*words, optimized, *output]

    def redirected(self, output: str) -> list[str]:
        """The same command, writing somewhere else."""
        if self.value("o") in (None, "-"):
            return list(self.words)
        kept = [word for option in self.options if option.name != "o" for word in option.words]
        return [*kept, "-o", output, "--", *self.inputs]

    def _words_for(self, step: Step) -> list[str]:
        chosen = (option for option in self.options if option.step and step & option.step)
        return [word for option in chosen for word in option.words]

    def _any_on(self, names: Sequence[str]) -> bool:
        return any(option.is_on for option in map(self.find, names) if option)
