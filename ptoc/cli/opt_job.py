"""What `ptoc-opt` does with one input."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby

from ptoc.cli.expectations import expects_remarks, unmet_expectations
from ptoc.cli.guard import internal_error
from ptoc.cli.kernel_files import read_file
from ptoc.dialects.api import parse_text, print_module
from ptoc.passes.manager.runner import Outcome, PassManager, Settings
from ptoc.passes.manager.sequence import run_passes
from ptoc.support.diagnostics import Diagnostic
from ptoc.support.errors import Error
from ptoc.support.files import write_atomically

_STDOUT = "-"
_PRINT_PREFIX = "print-"

_SEPARATOR = "// -----\n"
_SEPARATOR_LINE = re.compile(r"^[ \t]*// -----[ \t]*(?:\n|\Z)", re.MULTILINE)


@dataclass(frozen=True)
class Options:
    steps: tuple[str, ...]
    """Passes and `print-` steps, in order."""
    settings: Settings
    generic: bool
    split: bool
    expect: bool
    print_after_all: bool
    stats: str | None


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
        diagnostics = outcome.remarks if settings.remarks else outcome.slower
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
    module = parse_text(text, name, line)

    def dump(after: str) -> None:
        banner = f"// -----// IR Dump After {after} //----- //\n"
        done.stderr.append(banner + print_module(module, options.generic))

    manager = PassManager(module, options.settings, dump if options.print_after_all else None)
    outcome = Outcome()
    for prints, steps in groupby(options.steps, lambda step: step.startswith(_PRINT_PREFIX)):
        if prints:
            from ptoc.report.analyses import format_analysis

            done.stderr += [format_analysis(module, s.removeprefix(_PRINT_PREFIX)) for s in steps]
        else:
            outcome = run_passes(manager, steps)
    return print_module(module, options.generic), outcome
