"""`ptoc-opt`: its command line, and its many files."""

import argparse
import gc
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from ptoc._version import __version__
from ptoc.cli.guard import guarded
from ptoc.passes.manager.registry import PASSES
from ptoc.support.diagnostics import Location
from ptoc.support.errors import InputError, OutputError
from ptoc.support.files import check_outputs, is_same_file
from ptoc.support.progress import progress_bar

if TYPE_CHECKING:
    from ptoc.cli.opt_job import Done, Options
    from ptoc.passes.manager.steps import Plugins

_PLUGIN_FLAGS = ("--load-pass-plugin", "-load-pass-plugin")
_ANALYSES = {
    "masks": "the known bits of each mask",
    "demand": "the demanded bytes of each register",
    "provenance": "the source of each byte of each vector",
}


def main(argv: Sequence[str] | None = None) -> int:
    return guarded(lambda: _run(sys.argv[1:] if argv is None else list(argv)))


def _run(argv: list[str]) -> int:
    # Importing makes many objects and no garbage; ptoc never calls BLAS.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.disable()
    plugins = _plugins(argv)
    parser = _parser(any(word in ("-h", "--help") for word in argv), plugins)
    arguments = parser.parse_intermixed_args(argv)
    jobs = _jobs(arguments, parser)
    _check_targets(jobs, arguments)
    options = _options(arguments, parser)
    gc.freeze()
    gc.set_threshold(200_000)
    gc.enable()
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


def _plugins(argv: list[str]) -> "Plugins":
    """They are loaded first, as their passes are flags."""
    parser = argparse.ArgumentParser(prog="ptoc-opt", add_help=False, allow_abbrev=False)
    parser.add_argument(*_PLUGIN_FLAGS, dest="files", action="append", default=[])
    if not (files := parser.parse_known_args(argv)[0].files):
        return {}
    from ptoc.passes.manager.steps import load_plugins

    return load_plugins(tuple(files))


def _parser(with_help: bool, plugins: "Plugins | None" = None) -> argparse.ArgumentParser:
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
    step("-O1", const="O1", help="Run only the quick passes, once.")
    step(
        "-O", "-O2", const="O", help="Run every pass, for as long as the cycle model finds a gain."
    )
    step("-O3", const="O3", help="As -O, and treat an entry kernel's UB as scratch.")
    for name in PASSES:
        # The help is a pass's docstring, and importing every pass takes time.
        summary = (PASSES[name].__doc__ or "").split("\n\n")[0] if with_help else ""
        step(f"--{name}", const=name, help=summary.replace("%", "%%"))
    add("-p", "--passes", dest="steps", action="append", metavar="A,B", help="as a,b{option=1}")
    add(
        *_PLUGIN_FLAGS,
        dest="plugins",
        action="append",
        default=[],
        metavar="FILE.py",
        help="load your own passes",
    )
    add("--extra-pass", action="append", default=[], metavar="NAME", help="run it inside -O")
    add("--time-limit", type=_seconds, metavar="SECONDS", help="end -O early, with its best result")
    add("--no-alias", action="store_true", help="distinct GM arguments do not overlap")
    add("--fast-math", action="store_true", help="allow rewrites that change rounding")
    add("--rules", action="append", default=[], metavar="FILE", help="add peephole rules")
    add("--prove", action="store_true", help="prove that each pass gives the same bytes")
    add("--verify", action="store_true", help="test that each pass gives the same bytes")

    add = parser.add_argument_group("the launch to tune and score for").add_argument
    add("--arg", action="append", default=[], metavar="NAME=VALUE", help="an argument; may repeat")
    add("--blocks", type=_count, metavar="N", help="the number of blocks")
    add("--chip", metavar="C", help="a chip's name, or a chip file")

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
        ("mlir-print-debuginfo", "print each op's loc(...)"),
        ("mlir-timing", "print how long each pass took"),
    ):
        add(f"--{flag}", f"-{flag}", action="store_true", help=what)

    add = parser.add_argument_group("passes of plug-ins").add_argument
    for name, kind in (plugins or {}).items():
        summary = (kind.__doc__ or "").split("\n\n")[0].replace("%", "%%")
        # A pass whose name is taken by an option is still at hand through -p.
        with suppress(argparse.ArgumentError):
            add(f"--{name}", dest="steps", action="append_const", const=name, help=summary)
    return parser


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a positive number, got {text!r}")
    return int(text)


def _seconds(text: str) -> float:
    with suppress(ValueError):
        if float(text) > 0:
            return float(text)
    raise argparse.ArgumentTypeError(f"expected a positive number of seconds, got {text!r}")


def _options(arguments: argparse.Namespace, parser: argparse.ArgumentParser) -> "Options":
    from ptoc.cli.opt_job import Options
    from ptoc.passes.manager.runner import Settings
    from ptoc.passes.manager.steps import split_names
    from ptoc.rewrite import context

    promises = context.Options(
        fast_math=arguments.fast_math,
        rules=tuple(arguments.rules),
        no_alias=arguments.no_alias,
        args=_launch_arguments(arguments.arg, parser),
        blocks=arguments.blocks,
        chip=arguments.chip,
    )
    scores = bool(arguments.stats or arguments.remarks)
    options = Options(
        steps=tuple(name for names in arguments.steps for name in split_names(names)),
        extra_passes=tuple(arguments.extra_pass),
        plugins=tuple(arguments.plugins),
        settings=Settings(
            promises,
            arguments.verify,
            arguments.remarks,
            scores,
            (),
            arguments.time_limit,
            prove=arguments.prove,
        ),
        generic=arguments.mlir_print_op_generic,
        debug_info=arguments.mlir_print_debuginfo,
        split=arguments.split_input_file,
        expect=arguments.verify_diagnostics,
        print_after_all=arguments.mlir_print_ir_after_all,
        timing=arguments.mlir_timing,
        stats=arguments.stats,
    )
    try:
        options.resolved()
    except InputError as error:
        parser.error(error.diagnostic.message)
    return options


def _launch_arguments(texts: list[str], parser: argparse.ArgumentParser) -> dict[object, object]:
    if not texts:
        return {}
    from ptoc.cli.cost import parse_argument

    try:
        return dict(map(parse_argument, texts))
    except argparse.ArgumentTypeError as error:
        parser.error(f"argument --arg: {error}")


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


def _check_targets(jobs: list[tuple[str, str]], arguments: argparse.Namespace) -> None:
    """A kernel may be optimized in place. No other input may be replaced."""
    kernels = [file for file, target in jobs if file != "-" and not is_same_file(file, target)]
    arrays = (text.partition("=")[2].strip() for text in arguments.arg)
    inputs = [*kernels, *arguments.rules, *arguments.plugins, arguments.chip, *arrays]
    check_outputs((target for _, target in jobs), inputs)


def _results(jobs: list[tuple[str, str]], options: "Options", workers: int) -> Iterator["Done"]:
    from ptoc.cli.opt_job import run_job, run_job_of_many

    if len(jobs) == 1:
        yield run_job(*jobs[0], options)
        return
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import active_children

    ignore_interrupt = partial(signal.signal, signal.SIGINT, signal.SIG_IGN)
    pool = ProcessPoolExecutor(min(workers, len(jobs)), initializer=ignore_interrupt)
    try:
        with progress_bar("optimizing") as progress:
            each = pool.map if workers > 1 else map
            for count, done in enumerate(each(partial(run_job_of_many, options), jobs), 1):
                progress(count, len(jobs))
                yield done
    except BaseException:
        # Shutting down would wait for the files that are under way.
        for worker in active_children():
            worker.terminate()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
