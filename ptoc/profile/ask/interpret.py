"""Answers a question in words with one of the fixed queries."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ptoc.profile.answer import Answer
from ptoc.profile.ask._language import TOPICS, Known, Request, understand
from ptoc.profile.capture import Capture, Kind, info, kernels_lack
from ptoc.profile.dictionary import NOT_RECORDED
from ptoc.profile.queries.metrics import recorded_metrics
from ptoc.profile.queries.schema import OPERATOR_TABLES

_TABLES_OF = {
    "operator": OPERATOR_TABLES,
    "computation": OPERATOR_TABLES,
    "communication": ("COMMUNICATION_OP", "COMMUNICATION_TASK_INFO"),
    "communication_api": ("COMMUNICATION_OP", "COMMUNICATION_TASK_INFO"),
    "memory": ("MEMORY_RECORD", "OP_MEMORY", "NPU_MEM"),
    "layer": ("PYTORCH_API", "CONNECTION_IDS", "CANN_API"),
    "dispatch": ("PYTORCH_API", "CONNECTION_IDS", "CANN_API"),
    "step": ("STEP_TIME",),
}


def interpret(captures: Sequence[Capture], question: str) -> Request:
    names = {name for capture in captures for name in _operator_names(capture)}
    # A database may hold millions of metrics, so they are listed only for a name such as l2_hits.
    may_name_metric = isinstance(question, str) and "_" in question
    metrics = recorded_metrics(captures[0]).values() if may_name_metric else ()
    return understand(question, Known(captures[0].tables, names, set(metrics)))


def overview(top: Answer, diagnosis: Answer) -> Answer:
    """For a question that names a subject, and asks nothing in particular."""
    return Answer(
        tables=(*top.tables, *(table for table in diagnosis.tables if table.name == "time")),
        findings=(*top.findings, *diagnosis.findings),
        suggestions=(*diagnosis.suggestions, f"Ask more: {TOPICS['top']}", TOPICS["diagnose"]),
        notes=top.notes,
        sql=top.sql,
    )


def as_reply(answer: Answer, request: Request, question: str) -> Answer:
    """The topic's answer, headed by the question as it was understood."""
    shown = {**options_of(request), **request.places}
    said = ", ".join(
        f"{k}={' '.join(map(str, v)) if isinstance(v, list) else v}" for k, v in shown.items()
    )
    ignored = ", ".join(request.ignored)
    passed_over = [f"passed over the word(s) {ignored}"] if ignored else []
    return replace(
        answer,
        question=f"{question.strip()} [{request.topic}{': ' if said else ''}{said}]",
        suggestions=answer.suggestions or ("Collect what the notes name, and ask again.",),
        notes=(*passed_over, *answer.notes),
    )


def options_of(request: Request) -> dict[str, Any]:
    """The arguments of the topic's method of Profile."""

    def first_of(*concepts: str) -> str | None:
        return next((name.removeprefix("by_") for name in concepts if request.has(name)), None)

    options: dict[str, Any] = {"limit": request.count, "step": request.places.get("step")}
    if request.topic == "schema":
        implied = (
            name for topic, names in _TABLES_OF.items() if request.has(topic) for name in names
        )
        options = {"tables": request.tables or list(dict.fromkeys(implied)) or None}
    elif request.topic == "comm":
        options["match"] = request.collectives or None
    elif request.topic == "diagnose":
        options |= {"by": first_of("by_shape"), "match": request.names or None}
    elif request.topic == "top":
        # "The highest p99" ranks by it, and "the p99 of MatMul" only shows it.
        ranks = request.percentiles and request.has("ranking", "least")
        options |= {
            "by": first_of("by_shape", "by_type") or "name",
            "sort": f"p{request.percentiles[-1]:g}" if ranks else first_of("calls", "mean", "max"),
            "percentiles": request.percentiles or None,
            "metric": request.metric,
            "core": first_of("aicpu", "vector", "cube"),
            "reverse": request.has("least") or None,
            "exclude" if request.has("exclude") else "match": request.names or None,
        }
    return {name: value for name, value in options.items() if value is not None}


def _operator_names(capture: Capture) -> list[str]:
    """The types, and the kernels' own names."""
    if capture.kind is Kind.STATISTICS:
        keys = "SELECT opType FROM OP_STATISTIC"
    elif kernels_lack(capture):
        return []
    else:
        source = "FROM COMPUTE_TASK_INFO c"
        keys = f"SELECT c.name {source} UNION SELECT {info(capture, 'opType')} {source}"
    rows = capture.lookup(f"SELECT value FROM STRING_IDS WHERE id IN ({keys})")
    return [str(name) for (name,) in rows if name not in (None, "", NOT_RECORDED)]
