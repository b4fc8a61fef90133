"""One build: lower with `ptoas`, optimize, run its back end, and fall back if any step fails."""

import os
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from ptoc.support.errors import Error
from ptoc.support.text import read_bytes, read_text
from ptoc.toolchain._cache import Cache, Request, Result
from ptoc.toolchain._units import OutOfScopeError, Partition, Unit, as_child, partition
from ptoc.toolchain.command_line import CommandLine
from ptoc.toolchain.ptoas import Ptoas, Run
from ptoc.toolchain.reason import reason_for
from ptoc.toolchain.settings import Settings

_BYTECODE_MARKS = (b"PTOBC\0", b"ML\xefR")
_SCALAR_ACCESS = re.compile(r"pto\.(load_scalar|store_scalar|ld_dev|st_dev)\b")
"""ptoas takes these for tile ops, so it synchronizes a lowered kernel that has one again."""


@dataclass(frozen=True)
class Outcome:
    run: Run
    """The status to exit with, and what `ptoas` printed that is still to be shown."""
    notes: tuple[str, ...] = ()
    """For the log alone."""
    warnings: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()


@dataclass
class Build:
    command: CommandLine
    settings: Settings
    ptoas: Ptoas
    read_stdin: Callable[[], bytes]
    _stdin: bytes | None = field(default=None, init=False)
    """What was read of standard input, which a fallback must be given again."""
    _notes: list[str] = field(default_factory=list, init=False)
    """For the log, however the build ends."""

    def run(self) -> Outcome:
        if self.settings.disabled or self.command.stops_before_back_end:
            return Outcome(self.ptoas.call(self.command.words))
        try:
            return self._optimized_build()
        except OutOfScopeError as reason:
            return Outcome(self._original_build(), (f"passed through: {reason}", *self._notes))
        except Exception as error:  # Not even a bug in ptoc may break a build that worked.
            return self._fall_back(error)

    def _optimized_build(self) -> Outcome:
        if (self.command.value("pto-backend") or "vpto").lower() != "vpto":
            raise OutOfScopeError("the back end is not VPTO")
        if any(word.startswith("@") for word in self.command.words):
            raise OutOfScopeError("some arguments are in a response file")
        parts = partition(self._read_input(), self.command)
        if word := self.command.unroutable():
            raise Error(f"cannot tell which run of ptoas needs the argument '{word}'")
        self._notes += (f"built as it was: {reason}" for reason in parts.left_out)
        self._notes += (
            f"'{option.words[0]}' is new to ptoc, and goes to both runs of ptoas"
            for option in self.command.options
            if not option.is_known
        )
        with self._workspace() as folder:
            runs: list[Run] = []
            results = {unit: self._try_unit(parts, unit, folder, runs) for unit in parts.units}
            texts = self._usable(parts, results)
            failures = [failure for result in results.values() for failure in result.failures]
            if failures and (self.settings.strict or not texts):
                raise Error("\n".join(failures))
            if not texts:
                raise OutOfScopeError("no kernel is left to optimize")
            optimized = folder / "optimized.mlir"
            optimized.write_bytes(parts.joined(texts).encode(errors="surrogateescape"))
            arguments = self.command.back_end(
                str(optimized), links=parts.children > 0, lowers=len(texts) < parts.children
            )
            run = self.ptoas.capture(arguments, stdin=b"")
            _require_success(run, "refused the optimized code")
            runs.append(run)
        run = Run(0, b"".join(run.stdout for run in runs), b"".join(run.stderr for run in runs))
        scores = [score for unit in texts for score in results[unit].scores]
        warnings = tuple(f"{failure}\nthis kernel is built as it was" for failure in failures)
        return Outcome(run, (*scores, *self._notes), warnings)

    def _try_unit(self, parts: Partition, unit: Unit, folder: Path, runs: list[Run]) -> Result:
        """Trouble in one of several children leaves the others optimized."""
        lowered = folder / unit.file_name("lowered", ".mlir")
        try:
            runs.append(self._lower(unit, unit.text == parts.text, lowered))
            result = self._optimize(unit, lowered)
            self._notes += result.notes
            if parts.children and result.scores:
                as_child(result.text)
        except OutOfScopeError as reason:
            self._notes.append(f"built as it was: module {unit.number}: {reason}")
            return Result()
        except Error as error:
            if not parts.children:
                raise
            return Result(failures=[f"module {unit.number}: {reason_for(error)}"])
        return result

    def _usable(self, parts: Partition, results: dict[Unit, Result]) -> dict[Unit, str]:
        texts = {unit: result.text for unit, result in results.items() if result.scores}
        if len(texts) < parts.children and self.command.may_sync_twice:
            # The last run needs the mode for the children that are still source.
            for unit in [unit for unit, text in texts.items() if _SCALAR_ACCESS.search(text)]:
                del texts[unit]
                reason = "ptoas would synchronize its scalar accesses twice"
                self._notes.append(f"built as it was: module {unit.number}: {reason}")
        return texts

    def _read_input(self) -> str:
        source = self.command.input
        if source == "-":
            data = self._stdin = self.read_stdin()
        elif os.path.isfile(source):
            data = read_bytes(source)
        else:
            # A pipe can be read only once, and a missing file is for ptoas to report.
            raise OutOfScopeError("the input is not a regular file")
        if data.startswith(_BYTECODE_MARKS):
            raise OutOfScopeError("the input is bytecode")
        # ptoas reads bytes, and this gives them all back on encoding.
        return data.decode(errors="surrogateescape")

    def _lower(self, unit: Unit, is_original: bool, lowered: Path) -> Run:
        source = self.command.input
        if not is_original or source.startswith("-"):
            source = str(lowered.with_name(unit.file_name("flat", ".pto")))
            Path(source).write_bytes(unit.text.encode(errors="surrogateescape"))
        lowering = partial(self.command.lowering, source, str(lowered))
        run = self.ptoas.capture(lowering(generic=True), stdin=b"")
        if run.status and b"print-op-generic" in run.stderr:
            # PTOAS 0.60 has no option for the generic form.
            run = self.ptoas.capture(lowering(generic=False), stdin=b"")
        _require_success(run, "could not lower the kernel")
        stderr = run.stderr.replace(os.fsencode(source), os.fsencode(self.command.input))
        return Run(0, run.stdout, stderr)

    def _optimize(self, unit: Unit, lowered: Path) -> Result:
        settings = self.settings
        request = Request(
            lowered=read_text(lowered),
            name=lowered.name,
            passes=settings.passes,
            no_alias=settings.no_alias,
            verify=settings.verify,
            prove=settings.prove,
            expects_sync=self.command.inserts_sync,
            has_peers=unit.number is not None,
            opted_out=tuple(unit.opted_out()),
        )
        cache = Cache(settings.cache, request) if settings.cache else None
        if cache and (known := cache.load()):
            return replace(known, scores=[f"{score}; from the cache" for score in known.scores])
        # Imported late: a build that passes through, or is cached, should not pay for xDSL.
        from ptoc.toolchain._kernels import optimize_kernels

        result = optimize_kernels(request)
        if cache and not result.failures:
            cache.store(result)
        return result

    def _original_build(self) -> Run:
        return self.ptoas.call(self.command.words, self._stdin)

    def _fall_back(self, error: Exception) -> Outcome:
        reason = reason_for(error)
        run = self._rehearse_original() if self.settings.strict else self._original_build()
        if run.status:
            note = f"ptoas failed on the original, with status {run.status}"
            return Outcome(run, (note, *self._notes))
        if self.settings.strict:
            refusal = f"{reason}\nPTOC_STRICT forbids building the original instead"
            return Outcome(Run(1), tuple(self._notes), errors=(refusal,))
        return Outcome(
            run, tuple(self._notes), warnings=(f"{reason}\nthe original is built instead",)
        )

    def _rehearse_original(self) -> Run:
        """Whether the fault is the kernel's own, found without writing the user's output."""
        with tempfile.TemporaryDirectory(prefix="ptoc-") as folder:
            arguments = self.command.redirected(os.path.join(folder, "output"))
            return self.ptoas.capture(arguments, self._stdin)

    @contextmanager
    def _workspace(self) -> Iterator[Path]:
        with ExitStack() as stack:
            if keep := self.settings.keep:
                keep.mkdir(parents=True, exist_ok=True)
                stem = Path(self.command.input).stem.strip("-")[:80] or "stdin"
                folder = tempfile.mkdtemp(prefix=f"{stem}-", dir=keep.absolute())
                self._notes.append(f"the intermediate files are in {folder}")
            else:
                folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="ptoc-"))
            yield Path(folder)


def _require_success(run: Run, failure: str) -> None:
    if run.status:
        raise Error(f"ptoas {failure}: {run.complaint()}")
