"""Answers a question in words with one of the fixed queries."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ptoc.profile.answer import Answer
from ptoc.profile.ask._language import Request, understand
from ptoc.profile.capture import Capture, info, kernels_lack, literal, text_of
from ptoc.profile.queries.schema import OPERATOR_TABLES

_SHORTEST_NAME = 3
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
    return understand(question, captures[0].tables, lambda word: _names_operator(captures[0], word))


def as_reply(answer: Answer, request: Request, question: str) -> Answer:
    """The topic's answer, headed by the question as it was understood."""
    shown = {**options_of(request), **request.places}
    said = ", ".join(f"{k}={' '.join(v) if isinstance(v, list) else v}" for k, v in shown.items())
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
    elif request.topic == "top":
        options |= {
            "by": first_of("by_shape", "by_type") or "name",
            "sort": first_of("calls", "mean", "max"),
            "core": first_of("aicpu", "vector", "cube"),
            "reverse": request.has("least") or None,
            "exclude" if request.has("exclude") else "match": request.names or None,
        }
    return {name: value for name, value in options.items() if value is not None}


def _names_operator(capture: Capture, word: str) -> bool:
    """Whether the word begins an operator's type or name, or a part of one after `_`."""
    if len(word) < _SHORTEST_NAME or word.isdigit() or kernels_lack(capture):
        return False
    keys = f"SELECT DISTINCT c.name, {info(capture, 'opType')} AS type FROM COMPUTE_TASK_INFO c"
    text = f"'_' || IFNULL({text_of('name')}, '') || '_' || IFNULL({text_of('type')}, '')"
    test = f"INSTR(LOWER({text}), {literal('_' + word.lower())})"
    return bool(capture.lookup(f"SELECT 1 FROM ({keys}) WHERE {test} LIMIT 1"))
