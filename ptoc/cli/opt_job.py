"""What `ptoc-opt` does with one input."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from time import monotonic

from ptoc.cli.expectations import expects_remarks, unmet_expectations
from ptoc.cli.guard import internal_error
from ptoc.cli.kernel_files import read_file
from ptoc.dialects.api import parse_text, print_module
from ptoc.passes.manager.api import run_step
from ptoc.passes.manager.history import Outcome
from ptoc.passes.manager.runner import PassManager, Settings
from ptoc.passes.manager.steps import (
    Step,
    describe_failure,
    load_plugins,
    make_steps,
    place_of_failure,
)
from ptoc.support.diagnostics import Diagnostic
from ptoc.support.errors import Error
from ptoc.support.files import write_atomically

_STDOUT = "-"
_PRINTS = {f"print-{name}": name for name in ("masks", "demand", "provenance")}

_SEPARATOR = "// -----\n"
_SEPARATOR_LINE = re.compile(r"^[ \t]*// -----[ \t]*(?:\n|\Z)", re.MULTILINE)


@dataclass(frozen=True)
class Options:
    steps: tuple[str, ...]
    """Passes and `print-` steps, in order."""
    extra_passes: tuple[str, ...]
    plugins: tuple[str, ...]
    """Files. Passes stay names up to here, since each worker must load a plug-in for itself."""
    settings: Settings
    generic: bool
    debug_info: bool
    split: bool
    expect: bool
    print_after_all: bool
    timing: bool
    stats: str | None

    def resolved(self) -> tuple[Settings, list[Step | str]]:
        """The steps as passes, with the names of the analyses to print between them."""
        plugins = load_plugins(self.plugins)
        settings = replace(self.settings, extra_passes=make_steps(self.extra_passes, plugins))
        steps = [
            step
            for name in self.steps
            for step in ([_PRINTS[name]] if name in _PRINTS else make_steps([name], plugins))
        ]
        return settings, [*steps, *settings.implied([s for s in steps if not isinstance(s, str)])]


@dataclass
class Done:
    failed: bool = False
    stdout: str = ""
    stderr: list[str] = field(default_factory=list)


def run_job(source: str, target: str, options: Options) -> Done:
    """Writes `target` only if every part of `source` was accepted."""
    done = Done()
    try:
        text, name = read_file(source)
        parts = _split(text) if options.split else [(text, 1)]
        outputs = [_run_part(part, name, line, options, done) for part, line in parts]
        output = _SEPARATOR.join(outputs) if any(outputs) else ""
        if target == _STDOUT:
            done.stdout = output
        elif not done.failed:
            write_atomically(target, output)
    except Error as error:
        done.failed = True
        done.stderr.append(f"{error}\n")
    return done


def run_job_of_many(options: Options, job: tuple[str, str]) -> Done:
    """Not even a bug in ptoc stops the other files."""
    try:
        return run_job(*job, options)
    except Exception as error:
        return Done(failed=True, stderr=[f"{job[0]}: {internal_error(error)}\n"])


def _split(text: str) -> Iterator[tuple[str, int]]:
    """A part that has only comments, as a test file's heading, is left out."""
    line, parts = 1, _SEPARATOR_LINE.split(text)
    for part in parts:
        has_code = any(each.strip()[:2] not in ("", "//") for each in part.split("\n"))
        if has_code or len(parts) == 1:
            yield part, line
        line += part.count("\n") + 1


def _run_part(text: str, name: str, line: int, options: Options, done: Done) -> str:
    settings = options.settings
    if options.expect and expects_remarks(text):
        settings = replace(settings, remarks=True)
    output, diagnostics = "", list[Diagnostic]()
    try:
        output, outcome = _optimize(text, name, line, replace(options, settings=settings), done)
        diagnostics = outcome.remarks if settings.remarks else outcome.warnings
        if options.stats:
            from ptoc.report.scores import scores_as_json, scores_as_text

            as_string = scores_as_json if options.stats == "json" else scores_as_text
            done.stderr.append(as_string(name, outcome.scores))
    except Error as error:
        diagnostics = [error.diagnostic]
    if options.expect:
        diagnostics = unmet_expectations(text, name, line, diagnostics)
    if options.stats != "json" or settings.remarks or not output:
        done.stderr += [f"{each}\n" for each in diagnostics]
    done.failed |= any(each.severity == "error" for each in diagnostics)
    return output


def _optimize(text: str, name: str, line: int, options: Options, done: Done) -> tuple[str, Outcome]:
    start = monotonic()
    module = parse_text(text, name, line)
    show = partial(print_module, module, options.generic, debug_info=options.debug_info)

    def dump(after: str) -> None:
        done.stderr.append(f"// -----// IR Dump After {after} //----- //\n{show()}")

    settings, steps = options.resolved()
    parsed = monotonic()
    manager = PassManager(module, settings, dump if options.print_after_all else None)
    manager.seconds["parse"] = parsed - start
    with _blaming(options.plugins):
        for step in steps:
            if isinstance(step, str):
                from ptoc.report.analyses import format_analysis

                done.stderr.append(format_analysis(module, step))
            else:
                run_step(manager, step)
    outcome = manager.finish()
    if options.stats != "json":
        done.stderr += [f"{name}: {line}\n" for line in manager.proofs]
    with manager.timing("print"):
        output = show()
    if options.timing:
        from ptoc.report.scores import timing_as_text

        done.stderr.append(timing_as_text(name, manager.seconds, monotonic() - start))
    return output, outcome


@contextmanager
def _blaming(plugins: Sequence[str]) -> Iterator[None]:
    """An exception that went through a plug-in is no bug of ptoc's."""
    try:
        yield
    except Error:
        raise
    except Exception as error:
        places = (place_of_failure(error, path) for path in plugins)
        if (place := next((each for each in places if each.line), None)) is None:
            raise
        raise Error(f"the plug-in failed: {describe_failure(error)}", place) from None
