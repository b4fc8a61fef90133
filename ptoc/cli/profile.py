"""`ptoc profile QUESTION PROFILE`."""

import argparse
import json
import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from ptoc.profile import api
from ptoc.profile.answer import Answer
from ptoc.profile.dictionary import CORE_NAMES
from ptoc.profile.queries.top import GROUPINGS, ORDERS
from ptoc.report.profile import format_answer, format_notes, format_sql
from ptoc.report.table import format_csv, format_json
from ptoc.support.files import check_outputs, is_same_file, write_atomically
from ptoc.support.progress import progress_bar

_QUESTIONS = {
    "top": "the kernels that take most time",
    "comm": "collectives, the part not overlapped with compute, and the slowest rank",
    "dispatch": "PyTorch, CANN and device time, and the device's idle gaps",
    "steps": "time by training step",
    "memory": "memory peaks, and the operators behind them",
    "schema": "tables and fields, and how the file differs from the documented ones",
    "ask": "answer a question in English or Chinese",
    "sql": "run your own read-only query",
    "diagnose": "what bounds each heavy operator, and what to fix first",
    "compare": "what changed between two captures, or a simulator log beside the cost model",
}
_LISTS = ("top", "sql")
"""Questions whose JSON is a plain list of rows."""

_FILTERS = ("match", "exclude", "core", "step", "tables")
_OPTIONS = (*_FILTERS, "by", "sort", "reverse", "timeout", "chip", "limit", "percentiles", "metric")
"""Flags that are handed to the question's method under their own names."""


def configure(parser: argparse.ArgumentParser) -> None:
    questions = parser.add_subparsers(dest="question", required=True, metavar="QUESTION")
    parser.set_defaults(after=None, text=None, device=None, kernel=None, chip=None, html=None)
    parsers = {}
    for name, summary in _QUESTIONS.items():
        parsers[name] = questions.add_parser(name, help=summary, description=summary)
        parsers[name].set_defaults(usage_error=parsers[name].error)
        _add_common(parsers[name], name)
    _add_top(parsers["top"])
    _add_compare(parsers["compare"])
    _add_diagnose(parsers["diagnose"])
    parsers["comm"].add_argument(
        "--match", action="append", metavar="TEXT", help="only collectives or groups so named"
    )
    parsers["steps"].add_argument("--step", type=_natural, metavar="N", help="only this step")
    parsers["schema"].add_argument("tables", nargs="*", metavar="TABLE", help="only these tables")
    parsers["ask"].add_argument("text", metavar="QUESTION")
    parsers["sql"].add_argument("text", metavar="QUERY")
    parsers["sql"].add_argument(
        "--timeout", type=float, metavar="SECONDS", help=f"default: {api.DEFAULT_TIMEOUT:g}"
    )


def _add_common(parser: argparse.ArgumentParser, question: str) -> None:
    add = parser.add_argument
    add("profile", metavar="PROFILE", help="a database, CSV, timeline, simulator log or directory")
    add("--rank", type=_natural, metavar="N", help="only this rank")
    if question not in ("sql", "schema"):
        add("--device", type=_natural, metavar="N", help="only this device")
    if question not in ("ask", "schema"):
        add("--limit", type=_natural, metavar="N", help="rows to show; 0 for all")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print JSON")
    form.add_argument("--csv", action="store_true", help="print the main table as CSV")
    add("--table", metavar="NAME", help="print only this table of the answer")
    add("--show-sql", action="store_true", help="also show the queries")
    add("-o", "--output", metavar="FILE", help="write to FILE")


def _add_top(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--by", choices=GROUPINGS, help="how to group kernels (default: name)")
    add("--sort", choices=ORDERS, help="default: total")
    add("--reverse", action="store_true", help="the least first")
    add("--match", action="append", metavar="TEXT", help="only names or types that hold TEXT")
    add("--exclude", action="append", metavar="TEXT", help="no names or types that hold TEXT")
    add("--core", choices=CORE_NAMES, help="only kernels on this kind of core")
    add("--step", type=_natural, metavar="N", help="only kernels that start in this step")
    add("--percentiles", action="store_true", help="add the p50, p90, p95 and p99 of one call")
    add("--metric", metavar="NAME", help="add a pipe metric, such as mte2_ratio, and sort by it")


def _add_diagnose(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--by", choices=GROUPINGS, help="what gets a verdict of its own (default: type)")
    add("--match", action="append", metavar="TEXT", help="only types or names that hold TEXT")
    add("--chip", help="a chip's name or file (default: inferred)")
    add("--html", metavar="FILE", help="also write a page to FILE")


def _add_compare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("after", nargs="?", metavar="AFTER", help="the later capture")
    add("--by", choices=GROUPINGS, help="how to match kernels (default: name)")
    add("--kernel", metavar="FILE", help="compare a simulator log with this kernel's model")
    add("--chip", help="the chip to model the kernel on (default: A5)")
    add("--arg", action="append", default=[], metavar="NAME=N", help="as for `ptoc cost`")


def _natural(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number, not {text!r}")
    return int(text)


def execute(arguments: argparse.Namespace) -> int:
    _settle(arguments)
    paths = [arguments.profile, *([arguments.after] if arguments.after else [])]
    place = {"rank": arguments.rank, "device": arguments.device}
    with progress_bar(arguments.question) as progress, ExitStack() as stack:
        profiles = [stack.enter_context(api.open(p, progress=progress, **place)) for p in paths]
        _protect_inputs(profiles, arguments)
        answer = _answer(profiles, arguments)
    shown = replace(answer, tables=(answer.table(arguments.table),)) if arguments.table else answer
    if arguments.html:
        from ptoc.report.profile_html import diagnosis_page

        write_atomically(arguments.html, diagnosis_page(answer))
    _print(shown, arguments)
    return 0


def _settle(arguments: argparse.Namespace) -> None:
    """Checks what argparse cannot, and lets a question or a query come before its profile."""
    if arguments.question == "compare" and bool(arguments.after) == bool(arguments.kernel):
        arguments.usage_error("give two captures, or a simulator log and --kernel FILE")
    if arguments.after and (arguments.chip or arguments.arg):
        arguments.usage_error("--chip and --arg go with --kernel")
    page, output = arguments.html, arguments.output
    if page and output and is_same_file(page, output) and page != os.devnull:
        arguments.usage_error("--html and -o name the same file")
    if os.path.exists(arguments.text or "") and not os.path.exists(arguments.profile):
        arguments.profile, arguments.text = arguments.text, arguments.profile


def _protect_inputs(profiles: Sequence[api.Profile], arguments: argparse.Namespace) -> None:
    files = (file for profile in profiles for file in profile.files)
    arrays = (text.partition("=")[2].strip() for text in getattr(arguments, "arg", ()))
    inputs = [arguments.kernel, arguments.chip, *files, *arrays]
    # Here `-` is a file like any other.
    outputs = [Path(name) for name in (arguments.output, arguments.html) if name]
    check_outputs(outputs, inputs)


def _answer(profiles: Sequence[api.Profile], arguments: argparse.Namespace) -> Answer:
    profile, *after = profiles
    if arguments.kernel:
        kernel, scalars = Path(arguments.kernel), _scalars(arguments.arg)
        return profile.compare_model(kernel, chip=arguments.chip or "A5", args=scalars)
    options = {name: value for name, value in vars(arguments).items() if name in _OPTIONS}
    options = {name: value for name, value in options.items() if value is not None}
    if options.get("limit") == 0 or (arguments.question == "sql" and arguments.csv):
        options["limit"] = options.get("limit") or None
    text = [] if arguments.text is None else [arguments.text]
    answer: Answer = getattr(profile, arguments.question)(*after, *text, **options)
    return answer


def _scalars(texts: Sequence[str]) -> dict[int | str, int]:
    """Read by `ptoc cost`'s own option, and only now, since that imports xDSL."""
    from ptoc.cli.cost import add_arg_option

    parser = argparse.ArgumentParser(prog="ptoc profile compare", add_help=False)
    add_arg_option(parser)
    return dict(parser.parse_args([f"--arg={text}" for text in texts]).arg)


def _print(answer: Answer, arguments: argparse.Namespace) -> None:
    """Plain rows have no room for notes and queries, which then go to stderr."""
    if arguments.csv or (arguments.json and (arguments.table or arguments.question in _LISTS)):
        text = (format_csv if arguments.csv else format_json)(*answer.table()._data())
        aside = format_notes(answer) + (format_sql(answer) if arguments.show_sql else "")
        print(aside, end="", file=sys.stderr)
    elif arguments.json:
        text = json.dumps(answer.to_json(), indent=2, default=repr) + "\n"
    else:
        text = format_answer(answer, show_sql=arguments.show_sql)
    if arguments.output:
        write_atomically(arguments.output, text)
    else:
        # A CSV is data, and keeps its names whatever the terminal can show.
        encoding = "utf-8" if arguments.csv else sys.stdout.encoding
        sys.stdout.buffer.write(text.encode(encoding, "backslashreplace"))
