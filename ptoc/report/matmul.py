"""A matmul plan as text, from the same data as its JSON."""

from collections.abc import Iterable, Mapping
from typing import Any

from ptoc.report.table import format_text

_Report = Mapping[str, Any]
_LABEL_WIDTH = 14
_BAR_WIDTH = 20


def format_plan(report: _Report) -> str:
    title = f"{_problem(report)}, on {report['chip']}"
    sections = [
        [title],
        _choice(report),
        _time(report),
        ["Stages of the busiest core", *_stages(report)],
        ["Optimizations, against the best plan without each", *_gains(report)],
    ]
    if report["runners_up"]:
        sections.append(["Runners-up", *map(_runner_up, report["runners_up"])])
    if "kernel" in report:
        sections.append(list(format_kernel_note(report)))
    return "\n\n".join("\n".join(lines) for lines in sections)


def format_kernel_note(report: _Report) -> Iterable[str]:
    yield f"Wrote an A5 kernel to {report['kernel']}. Launch @matmul on {report['cores']} block(s)."
    if len(report["kernels"]) > 1:
        yield "Then launch @matmul_finish, with the same arguments and blocks."
    if size := report["workspace_bytes"]:
        yield f"The workspace takes {size} bytes."


def format_summary(summary: _Report) -> str:
    """Of a new launch map, of a profile's matmuls, or of both."""
    lines = list(_comparison(summary)) if "comparison" in summary else []
    if "map" in summary:
        lines += [
            f"Planned {summary['shapes']} shape(s) for {summary['chip']}.",
            f"Wrote {summary['map']}, with {summary['kernels']} kernels, counting the fallback.",
        ]
    lines += [
        f"Left out {m} x {n} x {k} of {dtype}, which cannot be planned."
        for m, n, k, dtype in summary["left_out"]
    ]
    return "\n".join(lines)


def _comparison(summary: _Report) -> Iterable[str]:
    if summary["compared_on"] is None:
        yield "The profile does not tell its chip. Name it with --chip to compare the times."
        return
    yield f"Mean measured times, and modelled ones of the best plans for {summary['compared_on']}:"
    columns = "M x N x K", "form", "calls", "measured us", "planned us", "ratio", "saving us", ""
    figures = ("measured_us", 1), ("planned_us", 1), ("ratio", 2), ("saving_us", 0)
    rows = [
        (
            *(row["sizes"], row["form"], row["calls"]),
            *(f"{row[name]:.{digits}f}" if name in row else None for name, digits in figures),
            f"try {row['template']} {_tile(row['tile'])}" if row["saving_us"] else row["verdict"],
        )
        for row in summary["comparison"]
    ]
    yield format_text(columns, rows, right=range(2, 7))


def _problem(shape: _Report) -> str:
    groups, scales = shape["groups"], shape["scales"]
    spread = f"{groups} groups"
    if isinstance(groups, list):
        spread = f"{len(groups)} groups ({groups.count(0)} empty)"
    notes = {
        "A transposed": shape["transpose_a"],
        "B transposed": shape["transpose_b"],
        "B in NZ": shape["nz_weights"],
        f"{scales.replace('mx', 'MX')} scales": scales != "none",
        "bias": shape["bias"],
        f"batch of {shape['batch']}": shape["batch"] > 1,
        spread: groups,
    }
    sizes = f"{shape['m']} x {shape['n']} x {shape['k']}, {shape['dtype']} -> {shape['out_dtype']}"
    return ", ".join([sizes, *filter(notes.get, notes)])


def _choice(report: _Report) -> list[str]:
    split = f", K split {report['splits']} ways" if report["splits"] > 1 else ""
    lines = [
        _line("Template", report["template"]),
        _line("Tile", f"{_tile(report['tile'])} in L1, {_tile(report['l0_tile'])} in L0"),
        _line("Cores", f"{report['cores']}{split}"),
        _line("Tiling key", report["key"]),
    ]
    if relayed := report["relayed"]:
        ways = {"a": "pad A", "b": "pad B", "c": "take C through UB"}
        lines.append(_line("Vector cores", ", ".join(map(ways.__getitem__, relayed))))
    if "hit" in report:
        miss = "miss: the fastest legal kernel of those in the map"
        lines.append(_line("Launch map", "hit" if report["hit"] else miss))
    return lines


def _time(report: _Report) -> list[str]:
    phases = [f"{name.replace('_', ' ')} {time:.2f}" for name, time in report["phases_us"].items()]
    lines = [
        _line("Time", f"{_us(report['time_us'])}, modelled ({', '.join(phases)})"),
        _line("Bottleneck", report["bottleneck"]),
        _line("Roofline", f"{report['roofline_share']:.1%} reached ({_us(report['roofline_us'])})"),
    ]
    if report["default_time_us"]:
        default = f"{_tile(report['default_tile'])} ({_us(report['default_time_us'])})"
        lines.append(_line("Speed-up", f"{report['speedup_over_default']:.2f}x over {default}"))
    return lines


def _stages(report: _Report) -> Iterable[str]:
    for name, time in report["stages_us"].items():
        if time:
            share = time / report["time_us"]
            bar = "#" * round(share * _BAR_WIDTH)
            yield f"  {name:8}{_us(time):>14}  {share:4.0%}  {bar}".rstrip()


def _gains(report: _Report) -> Iterable[str]:
    for name, gain in report["gains"].items():
        worth = "needed" if gain is None else f"{gain:.2f}x"
        yield f"  {name:20}{worth:>7}"
    if not report["gains"]:
        yield "  none"


def _runner_up(rival: _Report) -> str:
    cores = f"{rival['cores']} cores" + (
        f", split {rival['splits']}" if rival["splits"] > 1 else ""
    )
    return f"  {_us(rival['time_us']):>12}  {rival['template']:17}{_tile(rival['tile']):14}{cores}"


def _line(label: str, text: str) -> str:
    return f"{label:{_LABEL_WIDTH}}{text}"


def _tile(sides: Iterable[int]) -> str:
    return "x".join(map(str, sides))


def _us(time: float) -> str:
    return f"{time:.2f} us"
