"""A simulator's cycles and instruction counts, beside those of ptoc's cost model."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from ptoc.cost_model.api import cost
from ptoc.cost_model.results import Cost
from ptoc.dialects.api import Source
from ptoc.profile.answer import Answer, Row, Table, make_table, share
from ptoc.profile.capture import Capture, literal
from ptoc.support.errors import InputError
from ptoc.target.chips import ChipLike

_COMPARED = re.compile(r"(?:rv_|pto\.)(?P<family>vld|vst|s?mem_bar|[vp][a-z0-9]+|[cd]histv2)")
# Views of a register and loop control take no slot in the vector core.
_UNCOUNTED = re.compile(r"[vp]bitcast|vecscope|vloop.*|vag|ptr.*|pipe.*")


def check_model(
    capture: Capture, kernel: Source, chip: ChipLike, args: Mapping[int | str, int] | None
) -> Answer:
    cores = capture.query("SELECT DISTINCT core FROM CORE_EVENT WHERE name GLOB 'RV_*' ORDER BY 1")
    if not cores:
        raise InputError(
            "the log has no RV_* instructions: it must be from an A5 vector core, "
            "as core0.veccore0.instr_log.dump is",
            capture.location,
        )
    events = f"FROM CORE_EVENT WHERE core = {literal(cores[0][0])}"
    modelled = cost(kernel, chip=chip, args=args)
    functions = capture.query(f"SELECT calls, cycles {events} AND name = 'VF' ORDER BY tick")
    counts = _by_family(capture.query(f"SELECT name, SUM(calls) {events} GROUP BY 1"))
    expected = _by_family(item for scope in modelled.scopes for item in scope.counts.items())
    totals = [
        *_cycles(functions, modelled),
        ("instructions", counts.total(), expected.total()),
    ]
    families = [
        (name, counts[name], expected[name]) for name, _ in (counts | expected).most_common()
    ]
    return Answer(
        tables=(
            _table("totals", "Simulated and modelled", totals),
            _table("instructions", "Instructions executed", families),
        ),
        findings=tuple(_findings(totals[0])),
        notes=tuple(_notes(functions, modelled, [core for (core,) in cores])),
    )


def _by_family(counts: Iterable[Row]) -> Counter[str]:
    """`RV_VCVT_F2F` and `pto.vcvt` are one family; so are all loads, and all stores."""
    families: Counter[str] = Counter()
    for name, count in counts:
        found = _COMPARED.match(name.lower())
        if found and not _UNCOUNTED.fullmatch(found["family"]):
            families[found["family"].replace("smem", "mem")] += count
    return families


def _cycles(functions: list[Row], modelled: Cost) -> Iterator[Row]:
    timed = [cycles for _, cycles in functions if cycles is not None]
    scopes = [scope for scope in modelled.scopes if scope.runs]
    yield "vector cycles", sum(timed) if timed else None, round(modelled.vector_cycles)
    if 1 < len(timed) == len(scopes) and all(scope.runs == 1 for scope in scopes):
        for cycles, scope in zip(timed, scopes, strict=True):
            yield f"cycles of the vecscope at line {scope.line}", cycles, round(scope.cycles)
    yield "vector functions", sum(calls for calls, _ in functions), sum(s.runs for s in scopes)


def _table(name: str, title: str, rows: Iterable[Row]) -> Table:
    with_errors = (
        (what, measured, model, share(model - measured, measured) if measured else None)
        for what, measured, model in rows
    )
    return make_table(name, title, "name measured modelled error", with_errors)


def _findings(vector_cycles: Row) -> Iterator[str]:
    _, measured, modelled = vector_cycles
    if measured:
        error = share(modelled - measured, measured)
        yield f"The log has {measured} vector cycles, and the model {modelled}: {error:+.1%}."


def _notes(functions: list[Row], modelled: Cost, cores: list[str]) -> Iterator[str]:
    if len(cores) > 1:
        yield f"this is {cores[0]}, the first of {len(cores)} cores; the model is of block 0"
    if all(cycles is None for _, cycles in functions):
        yield "the log has no VF line with a time, so it gives no cycles: it may be cut short"
    elif sum(calls for calls, _ in functions) != sum(scope.runs for scope in modelled.scopes):
        yield "the log and the model differ in the vector functions that they run: check --arg"
    yield from (f"in the model, {note}" for note in (*modelled.assumptions, *modelled.untimed))
    yield "the vendor's compiler hoists, merges and adds instructions, so counts may differ"
