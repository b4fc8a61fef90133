"""A matmul plan as text, from the same data as its JSON."""

from collections.abc import Iterable, Mapping
from typing import Any

_Report = Mapping[str, Any]
_LABEL_WIDTH = 14
_BAR_WIDTH = 20


def format_plan(report: _Report) -> str:
    transposed = "".join(f", {x.upper()} transposed" for x in "ab" if report[f"transpose_{x}"])
    title = (
        f"{report['m']} x {report['n']} x {report['k']}, {report['dtype']} -> "
        f"{report['out_dtype']}{transposed}, on {report['chip']}"
    )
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
    if size := report["workspace_bytes"]:
        yield f"Then launch @matmul_finish. Both take a workspace of {size} bytes."
    if report["modelled_only"]:
        yield (
            f"Only modelled, and not in the kernel: {', '.join(report['modelled_only'])}. "
            f"As emitted, it is modelled at {_us(report['emitted_time_us'])}."
        )


def format_map_summary(summary: _Report) -> str:
    lines = [
        f"Planned {summary['shapes']} shape(s) for {summary['chip']}.",
        f"Wrote {summary['map']}, with {summary['kernels']} kernels, counting the fallback.",
    ]
    lines += [
        f"Left out {m} x {n} x {k} of {dtype}, which cannot be planned."
        for m, n, k, dtype in summary["left_out"]
    ]
    return "\n".join(lines)


def _choice(report: _Report) -> list[str]:
    split = f", K split {report['splits']} ways" if report["splits"] > 1 else ""
    lines = [
        _line("Template", report["template"]),
        _line("Tile", f"{_tile(report['tile'])} in L1, {_tile(report['l0_tile'])} in L0"),
        _line("Cores", f"{report['cores']}{split}"),
        _line("Tiling key", report["key"]),
    ]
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
        note = "  only modelled, not emitted" if name in report["modelled_only"] else ""
        yield f"  {name:20}{worth:>7}{note}"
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
