"""One build: lower with `ptoas`, optimize, run its back end, and fall back if any step fails."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from ptoc.support.errors import Error
from ptoc.support.text import read_bytes, read_text
from ptoc.toolchain._unit import OutOfScopeError, compile_unit
from ptoc.toolchain.command_line import CommandLine
from ptoc.toolchain.ptoas import Ptoas, Run
from ptoc.toolchain.reason import reason_for
from ptoc.toolchain.settings import Settings

_BYTECODE_MARKS = (b"PTOBC\0", b"ML\xefR")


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
    _kept: tuple[str, ...] = field(default=(), init=False)
    """The note that says where PTOC_KEEP's files are, once there are any."""

    def run(self) -> Outcome:
        if self.settings.disabled or self.command.stops_before_back_end:
            return Outcome(self.ptoas.call(self.command.words))
        try:
            return self._optimized_build()
        except OutOfScopeError as reason:
            return Outcome(self._original_build(), (f"passed through: {reason}", *self._kept))
        except Exception as error:  # Not even a bug in ptoc may break a build that worked.
            return self._fall_back(error)

    def _optimized_build(self) -> Outcome:
        if (self.command.value("pto-backend") or "vpto").lower() != "vpto":
            raise OutOfScopeError("the back end is not VPTO")
        if any(word.startswith("@") for word in self.command.words):
            raise OutOfScopeError("some arguments are in a response file")
        text = self._read_input()
        unit = compile_unit(text, self.command)
        if word := self.command.unroutable():
            raise Error(f"cannot tell which run of ptoas needs the argument '{word}'")
        with self._workspace() as folder:
            lowering = self._lower(unit, unit == text, folder)
            optimized = folder / "optimized.mlir"
            notes, warnings = self._optimize(folder / "lowered.mlir", optimized)
            last = self._step("refused the optimized code", self.command.back_end(str(optimized)))
        run = Run(0, lowering.stdout + last.stdout, lowering.stderr + last.stderr)
        return Outcome(run, (*notes, *self._kept), warnings)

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

    def _lower(self, unit: str, is_original: bool, folder: Path) -> Run:
        source = self.command.input
        if not is_original or source.startswith("-"):
            source = str(folder / "flat.pto")
            Path(source).write_bytes(unit.encode(errors="surrogateescape"))
        arguments = self.command.lowering(source, str(folder / "lowered.mlir"))
        run = self._step("could not lower the kernel", arguments)
        stderr = run.stderr.replace(os.fsencode(source), os.fsencode(self.command.input))
        return Run(0, run.stdout, stderr)

    def _optimize(self, lowered: Path, optimized: Path) -> tuple[list[str], tuple[str, ...]]:
        """Notes for the log, and a warning for each kernel that has to stay as it was."""
        # Imported late: a build that passes through should not pay for xDSL.
        from ptoc.toolchain._kernels import optimize_kernels

        result = optimize_kernels(
            read_text(lowered), str(lowered), self.settings, check_sync=self.command.inserts_sync
        )
        if result.failures and (self.settings.strict or not result.scores):
            raise Error("\n".join(result.failures))
        if not result.scores:
            raise OutOfScopeError("; ".join(result.skipped) or "the file has no kernel")
        optimized.write_text(result.text, encoding="utf-8")
        warnings = (f"{failure}\nthis kernel is built as it was" for failure in result.failures)
        return [*result.scores, *result.skipped], tuple(warnings)

    def _step(self, failure: str, arguments: list[str]) -> Run:
        run = self.ptoas.capture(arguments, stdin=b"")
        if run.status:
            raise Error(f"ptoas {failure}: {run.complaint()}")
        return run

    def _original_build(self) -> Run:
        return self.ptoas.call(self.command.words, self._stdin)

    def _fall_back(self, error: Exception) -> Outcome:
        reason = reason_for(error)
        run = self._rehearse_original() if self.settings.strict else self._original_build()
        if run.status:
            note = f"ptoas failed on the original, with status {run.status}"
            return Outcome(run, (note, *self._kept))
        if self.settings.strict:
            refusal = f"{reason}\nPTOC_STRICT forbids building the original instead"
            return Outcome(Run(1), self._kept, errors=(refusal,))
        return Outcome(run, self._kept, warnings=(f"{reason}\nthe original is built instead",))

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
                self._kept = (f"the intermediate files are in {folder}",)
            else:
                folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="ptoc-"))
            yield Path(folder)
