"""Writes docs/ops.md from the op tables, the interpreter and the A5 timing table."""

from pathlib import Path

from ptoc.cost_model.vector.timing import default_core
from ptoc.dialects.pto.isa.tables import CHAPTERS, SPECS
from ptoc.dialects.pto.ops import plain_value
from ptoc.dialects.pto.spec import Field, OpSpec, Property
from ptoc.interpreter._control import can_run
from ptoc.support.files import write_atomically

PAGE = Path(__file__).resolve().parent.parent / "docs" / "ops.md"

_INTRODUCTION = """\
# Op reference

<!-- Written by `python -m tools.op_reference`. Edit the op tables, not this page. -->

ptoc parses, verifies and prints the {total} ops below, in PTOAS's syntax and in MLIR's generic
form. The interpreter runs {runnable} of them, and the A5 vector core's table times {timed}.
[Input](input.md) covers MLIR's own dialects, and ops that ptoc does not know.

| Column | Meaning |
|---|---|
| Operands, Results | In the order of the generic form. `?` is optional and `*` variadic. |
| Properties | `?` is optional; `=` gives a default. |
| Effects | What it reads (`r`) and writes (`w`): the memory behind an operand, or machine state. |
| Runs | `ptoc run` and `ptoc verify` execute it, in at least one form. |
| Timed | It has its own row in the vector core's table. Other vector ops are timed as `vadd`; \
copies and cube ops are timed from their sizes. |
"""
_HEADINGS = ("Op", "Operands", "Properties", "Results", "Effects", "Pipe", "Runs", "Timed")


def _is_timed(spec: OpSpec) -> bool:
    name = spec.name.removeprefix("pto.")
    for suffix in ("_b8", "_b16", "_b32"):
        name = name.removesuffix(suffix)
    return name in default_core().ops


def _field(field: Field) -> str:
    return field.name + "?" * field.optional + "\\*" * field.variadic


def _property(declared: Property) -> str:
    default = "" if declared.default is None else f"={plain_value(declared.default)}"
    return declared.name + "?" * declared.optional + default


def _effects(spec: OpSpec) -> str:
    if spec.region:
        return "its body's"
    if "*" in spec.writes:
        return "all"
    sides = (
        ("r", (*spec.reads, *["saturation"] * bool(spec.traits.saturates))),
        ("w", spec.writes),
    )
    return "; ".join(f"{side} {', '.join(names)}" for side, names in sides if names)


def _cells(spec: OpSpec) -> tuple[str, ...]:
    names_its_pipe = not spec.properties.keys().isdisjoint(("pipe", "src_pipe", "op_type"))
    return (
        ", ".join(map(_field, spec.operands)),
        ", ".join(map(_property, spec.properties.values())),
        ", ".join(map(_field, spec.results)),
        _effects(spec),
        "as named" if names_its_pipe else spec.pipe.removeprefix("PIPE_"),
        "yes" if can_run(spec.name) else "no",
        "yes" if _is_timed(spec) else "no",
    )


def _table(specs: list[OpSpec]) -> str:
    """Ops that agree in every column share a row."""
    names: dict[tuple[str, ...], list[str]] = {}
    for spec in specs:
        names.setdefault(_cells(spec), []).append(f"`{spec.name.removeprefix('pto.')}`")
    rows = [_HEADINGS, ["---"] * len(_HEADINGS)]
    rows += [(", ".join(group), *cells) for cells, group in names.items()]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def render() -> str:
    specs = SPECS.values()
    introduction = _INTRODUCTION.format(
        total=len(specs),
        runnable=sum(can_run(spec.name) for spec in specs),
        timed=sum(map(_is_timed, specs)),
    )
    chapters = (f"\n## {title}\n\n{_table(chapter)}" for title, chapter in CHAPTERS.items())
    return introduction + "".join(chapters)


if __name__ == "__main__":
    write_atomically(PAGE, render())
