"""`ptoc-opt`: its command line, and its many files."""

import argparse
import gc
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from ptoc._version import __version__
from ptoc.cli.guard import guarded
from ptoc.passes.manager.registry import PASSES
from ptoc.support.diagnostics import Location
from ptoc.support.errors import OutputError
from ptoc.support.progress import progress_bar

if TYPE_CHECKING:
    from ptoc.cli.opt_job import Done, Options

_ANALYSES = {
    "masks": "the known bits of each mask",
    "demand": "the demanded bytes of each register",
    "provenance": "the source of each byte of each vector",
}


def main(argv: Sequence[str] | None = None) -> int:
    return guarded(lambda: _run(sys.argv[1:] if argv is None else list(argv)))


def _run(argv: list[str]) -> int:
    parser = _parser(with_help=any(word in ("-h", "--help") for word in argv))
    arguments = parser.parse_intermixed_args(argv)
    jobs = _jobs(arguments, parser)
    # Importing makes many objects and no garbage; ptoc never calls BLAS.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.disable()
    from ptoc.cli.opt_job import Options
    from ptoc.passes.manager.runner import Settings

    gc.freeze()
    gc.set_threshold(200_000)
    gc.enable()
    settings = Settings(
        verify=arguments.verify,
        fast_math=arguments.fast_math,
        rules=tuple(arguments.rules),
        remarks=arguments.remarks,
        scores=bool(arguments.stats or arguments.remarks),
    )
    steps = _steps(arguments, parser)
    options = Options(
        steps=tuple(steps + settings.implied_passes(steps)),
        settings=settings,
        generic=arguments.mlir_print_op_generic,
        split=arguments.split_input_file,
        expect=arguments.verify_diagnostics,
        print_after_all=arguments.mlir_print_ir_after_all,
        stats=arguments.stats,
    )
    failures = 0
    for done in _results(jobs, options, arguments.jobs):
        sys.stderr.writelines(done.stderr)
        sys.stdout.buffer.write(done.stdout.encode(errors="replace"))
        failures += done.failed
    if failures and len(jobs) > 1:
        print(f"error: {failures} of {len(jobs)} files failed", file=sys.stderr)
    # Python would search all the modules' objects for garbage at exit, several times.
    gc.freeze()
    return int(failures > 0)


def _parser(with_help: bool) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="ptoc-opt",
        usage="ptoc-opt [--PASS ...] [-O] [options] [FILE ...] [-o OUT]",
        description="Optimize VPTO kernels. Passes run in the order given. Reports go to stderr.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("files", nargs="*", metavar="FILE", help="the input; stdin if it is - or left out")
    add("-o", dest="output", metavar="OUT", help="the output file, or a folder for several inputs")
    add("-j", dest="jobs", type=_count, default=1, metavar="N", help="work on N files at a time")
    add("--version", action="version", version=f"ptoc-opt {__version__}")

    add = parser.add_argument_group("passes").add_argument
    step = partial(add, dest="steps", action="append_const", default=[])
    step("-O", const="O", help="Run every pass, for as long as the cycle model finds a gain.")
    for name in PASSES:
        # The help is a pass's docstring, and importing every pass takes time.
        summary = (PASSES[name].__doc__ or "").split("\n\n")[0] if with_help else ""
        step(f"--{name}", const=name, help=summary.replace("%", "%%"))
    add("-p", "--passes", dest="steps", action="append", metavar="A,B", help="passes, by name")
    add("--fast-math", action="store_true", help="allow rewrites that change rounding")
    add("--rules", action="append", default=[], metavar="FILE", help="add peephole rules")
    add("--verify", action="store_true", help="test that each pass gives the same bytes")

    add = parser.add_argument_group("reports").add_argument
    add("--stats", action="store_const", const="text", help="score each pass")
    add("--stats=json", dest="stats", action="store_const", const="json", help="the same, as JSON")
    add("--remarks", action="store_true", help="say what was changed, and what was kept and why")
    for name, what in _ANALYSES.items():
        flag = f"print-{name}"
        add(f"--{flag}", dest="steps", action="append_const", const=flag, help=f"print {what}")

    add = parser.add_argument_group("as in mlir-opt").add_argument
    for flag, what in (
        ("split-input-file", "treat each part between `// -----` lines on its own"),
        ("verify-diagnostics", "check diagnostics against `expected-*` comments"),
        ("mlir-print-op-generic", "print the generic form"),
        ("mlir-print-ir-after-all", "print the IR after each pass"),
    ):
        add(f"--{flag}", f"-{flag}", action="store_true", help=what)
    return parser


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a positive number, got {text!r}")
    return int(text)


def _steps(arguments: argparse.Namespace, parser: argparse.ArgumentParser) -> list[str]:
    steps = [name.strip() for names in arguments.steps for name in names.split(",") if name.strip()]
    for name in steps:
        if name not in ("O", *PASSES, *(f"print-{each}" for each in _ANALYSES)):
            parser.error(f"unknown pass {name!r}; the passes are {', '.join(PASSES)}")
    return steps


def _jobs(arguments: argparse.Namespace, parser: argparse.ArgumentParser) -> list[tuple[str, str]]:
    """Pairs of an input and its output. In a folder, inputs keep their paths below their parent."""
    files, output = list(dict.fromkeys(arguments.files)) or ["-"], arguments.output or "-"
    if len(files) == 1 and not (os.path.isdir(output) or output.endswith(os.sep)):
        return [(files[0], output)]
    if files == ["-"]:
        parser.error(f"{output} is a folder: with input from stdin, -o must name a file")
    if output == "-" or "-" in files:
        parser.error("several inputs must be files, with -o FOLDER for the results")
    parent = os.path.commonpath([os.path.dirname(os.path.abspath(file)) for file in files])
    targets = [os.path.join(output, os.path.relpath(file, parent)) for file in files]
    for folder in sorted({os.path.dirname(target) for target in targets}):
        try:
            os.makedirs(folder, exist_ok=True)
        except OSError as error:
            message = f"cannot make the output folder: {error.strerror}"
            raise OutputError(message, Location(folder)) from None
    return list(zip(files, targets, strict=True))


def _results(jobs: list[tuple[str, str]], options: "Options", workers: int) -> Iterator["Done"]:
    from ptoc.cli.opt_job import run_job, run_job_of_many

    if len(jobs) == 1:
        yield run_job(*jobs[0], options)
        return
    from concurrent.futures import ProcessPoolExecutor

    ignore_interrupt = partial(signal.signal, signal.SIGINT, signal.SIG_IGN)
    pool = ProcessPoolExecutor(min(workers, len(jobs)), initializer=ignore_interrupt)
    try:
        with progress_bar("optimizing") as progress:
            each = pool.map if workers > 1 else map
            for count, done in enumerate(each(partial(run_job_of_many, options), jobs), 1):
                progress(count, len(jobs))
                yield done
    finally:
        pool.shutdown(cancel_futures=True)
