"""Reads a question in English or Chinese as a request for one of the fixed answers.

Every word has to be accounted for: as a concept, a number, a name from the profile or a filler.
A question with a word that could change its meaning is declined.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from ptoc.profile.ask import _vocabulary as words
from ptoc.profile.dictionary import TABLES
from ptoc.support.errors import InputError

TOPICS = {
    "top": "Which operators are most time-consuming? Top 5 MatMul kernels in step 3. 最耗时的算子",
    "comm": "Analyze HCCL communication time. Which rank is slowest? AllReduce 通信耗时",
    "dispatch": "PyTorch vs CANN dispatch time. When is the device idle? 下发耗时",
    "steps": "How long does each training step take? 每个 step 的耗时",
    "memory": "What is the peak memory usage? 显存峰值",
    "schema": "Show the table schema for operator data. TASK 表有哪些字段",
    "diagnose": "What is the performance bottleneck? Why is MatMul slow? 性能瓶颈在哪里",
}

_MAX_LENGTH = 500
_MOST_STRAYS = 3
_CHINESE = "一-鿿"
_NUMBER = (
    rf"(\d{{1,9}}|(?:{'|'.join(words.NUMBER_WORDS)})(?![a-z])|[{''.join(words.CHINESE_DIGITS)}十]+)"
)
_PLACES = {
    "step": rf"(?:step|iteration)\s*#?\s*{_NUMBER}|第\s*{_NUMBER}\s*(?:个\s*)?(?:step|步|次?迭代)",
    "rank": rf"(?<!^)rank[\s_#]*(\d{{1,6}})|^rank[\s_#]*(\d{{1,6}})(?=\s*[{_CHINESE}:,])",
    "device": r"(?:device|npu|设备)[\s_#]*(\d{1,6})|(\d{1,6})\s*号?卡",
}
_COUNT = (
    rf"(?:(?<=top)|(?<=first)|(?<=bottom)|(?<=前))[\s-]*{_NUMBER}|"
    rf"(?<![a-z0-9_.])(?!one\b|一){_NUMBER}"
    r"(?=\s*(?:个|名|条|种|类)|\s+(?!ms|us|ns|s\b|sec|mill|micro|percent|[kmg]i?b\b|times)[a-z])"
)
_DEFINITION = re.compile(
    r"^what(?:'s| is| are)(?: an?)? \w+\W*$|^什么是|^\w+\s*是什么", re.IGNORECASE
)
_PERCENTILE = (
    r"(?<![a-z0-9_])p(\d\d(?:\.\d{1,3})?)(?![a-z0-9_])|"
    r"(\d\d?(?:\.\d{1,3})?)\s*(?:(?:st|nd|rd|th)?[- ]?percentile|%?百?分位数?)"
)
_SHORTEST_NAME = 3
_MOST_WORDS_IN_NAME = 4
_FIELDS = sorted({name for entry in TABLES.values() for name in entry.fields if not name.islower()})
_FILLERS = frozenset(words.ENGLISH_FILLER.split())
_CHINESE_FILLER = "|".join(sorted(words.CHINESE_FILLER.split(), key=len, reverse=True))
# Any of these marks a question as one about a profile, whatever else it says.
_TECHNICAL = {"communication_api", "collective", "layer", "device", "database", "aicpu", "bound"}


class NotUnderstood(InputError):
    def __init__(self, reason: str) -> None:
        examples = "".join(f"\n  {topic + ':':10}{text}" for topic, text in TOPICS.items())
        super().__init__(f"I do not understand the question: {reason}. I can answer:{examples}")


@dataclass(frozen=True)
class Known:
    """The names in the profile that is asked about."""

    tables: Collection[str]
    operators: Collection[str]
    metrics: Collection[str]

    def begins_operator(self, word: str) -> bool:
        """Whether the word begins an operator's name, or a part of one after `_` or `/`."""
        if len(word) < _SHORTEST_NAME or word.isdigit():
            return False
        pattern = re.compile(rf"(?:^|[_/]){re.escape(word)}", re.IGNORECASE)
        return any(map(pattern.search, self.operators))

    def part_of_operator(self, spelled: Sequence[str]) -> str | None:
        """What "flash attention" or "attention" spells in a name such as FlashAttentionScore."""
        joined = "_?".join(map(re.escape, spelled))
        pattern = re.compile(rf"(?:(?<![a-zA-Z])|(?=[A-Z]))(?i:{joined})(?![a-z])")
        matches = filter(None, map(pattern.search, self.operators))
        return min((found[0] for found in matches), default=None)


@dataclass
class Request:
    topic: str = ""
    concepts: Counter[str] = field(default_factory=Counter)
    count: int | None = None
    places: dict[str, int] = field(default_factory=dict)
    """The step, rank and device that were named."""
    collectives: list[str] = field(default_factory=list)
    tables: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    """Parts of operators' names."""
    percentiles: list[float] = field(default_factory=list)
    metric: str | None = None
    ignored: list[str] = field(default_factory=list)

    @property
    def cues(self) -> int:
        """How many different things it says that are known."""
        return len(+self.concepts) + len(self.tables)

    def has(self, *concepts: str) -> bool:
        return any(self.concepts[concept] for concept in concepts)


def understand(question: str, known: Known) -> Request:
    if not isinstance(question, str) or not question.strip() or len(question) > _MAX_LENGTH:
        raise NotUnderstood(f"a question is text of 1 to {_MAX_LENGTH} characters")
    text = _normalized(question)
    if _asks_for_overview(text):
        return Request(topic="overview")
    reader = _Reader(text)
    request = reader.read(known)
    takes_names = _topic(request) in ("", "top", "diagnose")
    for word in reader.leftovers():
        if takes_names and (name := _operator_name(word, known)):
            request.names.append(name)
        else:
            request.ignored.append(word)
    request.concepts["operator"] += len(request.names)
    request.topic = _topic(request)
    _check_words(request, text)
    _check_options(request)
    return request


def _normalized(question: str) -> str:
    text = unicodedata.normalize("NFKC", question).replace("’", "'").strip()
    is_run_together = re.fullmatch(r"([A-Z][a-z]+){3,}\W?", text)
    return re.sub(r"(?=[A-Z])", " ", text) if is_run_together else text


def _asks_for_overview(text: str) -> bool:
    """As "Operator?" and "QueryprofilerDatabase" do: a subject, and no question about it."""
    joined = re.sub(r"[\W_]", "", text.lower())
    rest = re.sub(words.OVERVIEW_SUBJECTS, " ", joined)
    return rest != joined and not re.sub(words.OVERVIEW_FILLER, "", rest).strip()


class _Reader:
    """Takes what it knows out of the text, so that only the unknown is left."""

    def __init__(self, text: str) -> None:
        self._text = text

    def read(self, known: Known) -> Request:
        request = Request(tables=self._tables({*TABLES, *known.tables}))
        request.metric = self._metric(known.metrics)
        request.names = self._spaced_names(known) + self._operators(known.operators)
        request.percentiles = self._percentiles()
        request.concepts.update(
            metric=bool(request.metric),
            percentile=bool(request.percentiles),
            operator=len(request.names),
        )
        for place, pattern in _PLACES.items():
            if (number := self._number(pattern, place)) is not None:
                request.places[place] = number
        request.count = self._number(_COUNT, "count")
        request.collectives = [n for n, p in words.COLLECTIVES.items() if self._take(_whole(p))]
        request.concepts["collective"] = len(request.collectives)
        for concept, (english, chinese) in words.CONCEPTS.items():
            pattern = "|".join(filter(None, (_whole(english), chinese)))
            request.concepts[concept] += len(self._take(pattern))
        return request

    def leftovers(self) -> list[str]:
        self._take(_CHINESE_FILLER)
        found = re.findall(r"[a-zA-Z0-9_][a-zA-Z0-9_':]*|[^\W\x00-\x7f]{1,2}|[<>=]", self._text)
        found = [word.strip(":'") for word in found]
        return [word for word in found if word.lower() not in _FILLERS]

    def _metric(self, recorded: Collection[str]) -> str | None:
        """One that the profile has, or that the profiler could have collected."""
        pattern = "|".join(
            [*map(re.escape, sorted(filter(None, recorded), key=len, reverse=True)), words.METRIC]
        )
        named = {
            re.sub(r"[\s_-]*(?:占比|比例)", "_ratio", found[0].lower()).replace("ratios", "ratio")
            for found in self._take(_whole(pattern))
        }
        if len(named) > 1:
            raise NotUnderstood("it names more than one metric")
        return re.sub(r"[\s-]+", "_", named.pop()) if named else None

    def _spaced_names(self, known: Known) -> list[str]:
        """Names that were typed as several words, as in "rms norm"."""
        names = []
        for length in range(_MOST_WORDS_IN_NAME, 1, -1):
            run = rf"(?=\b([a-zA-Z]+(?:[ -][a-zA-Z][a-zA-Z\d]*){{{length - 1}}})\b)"
            for text in re.findall(run, self._text):
                spelled = re.split("[ -]", text)
                # In "the add kernel", the last word is no part of the name.
                if _is_concept(text) or _is_concept(spelled[-1]):
                    continue
                name = known.part_of_operator(spelled)
                if name and not _is_word(name) and self._take(_whole(text)):
                    names.append(name)
        return names

    def _operators(self, operators: Collection[str]) -> list[str]:
        """Whole names, before the vocabulary can take one such as Sort or Mean for a word."""
        names, text = [], self._text.lower()
        for name in sorted((n for n in operators if n.lower() in text), key=lambda n: (-len(n), n)):
            if not re.search(r"[^\W\d]", name):
                continue
            spelled = _whole(re.escape(name))
            if _is_word(name):
                spelled = "|".join(
                    place.replace("NAME", spelled) for place in words.PLACES_OF_A_NAME
                )
            if self._take(spelled):
                names.append(name)
        return names

    def _percentiles(self) -> list[float]:
        percents = [float(found[1] or found[2]) for found in self._take(_PERCENTILE)]
        for pattern, implied in words.PERCENTILES.items():
            percents += implied if self._take(pattern) else ()
        return sorted({int(percent) if percent % 1 == 0 else percent for percent in percents})

    def _tables(self, tables: Collection[str]) -> list[str]:
        """Those that are named, or whose fields are."""
        named = []
        for table in filter(str.isidentifier, sorted(tables)):
            # A name such as HBM is a word too, and means the table only if it says so.
            name = table if "_" in table else rf"{table}(?=\s*(?:table|表))|(?<=table ){table}"
            if self._take(_whole(name)) or (table == "TASK" and self._take("(?-i:TASK)")):
                named.append(table)
        fields = {found[0] for found in self._take(_whole("|".join(_FIELDS)))}
        return named or [table for table, entry in TABLES.items() if fields & entry.fields.keys()]

    def _take(self, pattern: str) -> list[re.Match[str]]:
        matches = list(re.finditer(pattern, self._text, re.IGNORECASE))
        self._text = re.sub(pattern, " ", self._text, flags=re.IGNORECASE)
        return matches

    def _number(self, pattern: str, what: str) -> int | None:
        numbers = {_value(next(filter(None, found.groups()))) for found in self._take(pattern)}
        if len(numbers) > 1:
            raise NotUnderstood(f"it gives more than one {what}")
        return min(numbers, default=None)


def _whole(pattern: str) -> str:
    return rf"(?<![a-z0-9_])(?:{pattern})(?![a-z0-9_])"


def _is_word(name: str) -> bool:
    """Whether it has a meaning of its own in a question."""
    return name.lower() in _FILLERS or _is_concept(name)


def _is_concept(text: str) -> bool:
    patterns = (*(english for english, _ in words.CONCEPTS.values()), *words.COLLECTIVES.values())
    return any(re.fullmatch(pattern, text, re.IGNORECASE) for pattern in patterns)


def _value(text: str) -> int:
    if text.isdecimal():
        return int(text)
    if text.isascii():
        return words.NUMBER_WORDS[text.lower()]
    tens, ten, units = text.rpartition("十")
    return words.CHINESE_DIGITS.get(tens, 1) * 10 * bool(ten) + words.CHINESE_DIGITS.get(units, 0)


def _operator_name(word: str, known: Known) -> str | None:
    """A final s makes a plural, unless an operator has it, as Abs and Muls do."""
    if not word.isascii():
        return None
    singular = word.removesuffix("s")
    if word != singular and known.begins_operator(word):
        return word
    if _looks_like_a_name(word) or known.begins_operator(singular):
        return singular
    is_long = len(singular) >= _SHORTEST_NAME and singular.isalpha()
    return known.part_of_operator([singular]) if is_long else None


def _looks_like_a_name(word: str) -> bool:
    """MatMul, aten::add and add_custom do; an ordinary word does not."""
    return bool(re.search(r"[A-Za-z][a-z][A-Z]|\w::\w|[a-zA-Z]_[a-zA-Z]|[A-Za-z]\d", word))


def _topic(request: Request) -> str:
    """Empty if there is none. The more specific topics come first."""
    has = request.has
    measures = has("time", "calls", "mean", "hotspot", "percentile")
    if _is_about_schema(request, measures):
        return "schema"
    if has("bound"):
        return "diagnose"
    if has("communication", "communication_api", "collective", "rank", "overlap"):
        return "comm"
    if has("metric"):
        return "top"
    if has("fusion") or (has("throughput") and request.cues > 1):
        return "diagnose"
    compares_layers = has("layer") and request.concepts["layer"] + has("device") > 1
    if has("dispatch", "idle") or compares_layers:
        return "dispatch"
    if has("memory"):
        return "memory"
    if has("layer") and not has("operator"):
        return "dispatch" if measures or has("bottleneck") else ""
    is_open = has("bottleneck") and (request.names or not has("operator", "computation"))
    if has("diagnosis") or is_open or (has("advice") and request.cues > 1):
        return "diagnose"
    if request.names and request.cues == 1:
        return "diagnose"
    on_core = has("aicpu", "vector", "cube")
    if on_core or has("hotspot", "operator", "computation", "by_type", "by_shape"):
        is_split = request.names and has("by_type", "by_shape")
        ranks = has("ranking", "least", "bottleneck")
        return "top" if on_core or measures or ranks or is_split else ""
    if has("step") or "step" in request.places:
        return "steps" if measures or has("training", "ranking") else ""
    is_short = has("ranking") and request.count is not None
    is_timed = has("time") and has("ranking", "device", "training", "max")
    return "top" if is_short or is_timed else ""


def _is_about_schema(request: Request, measures: bool) -> bool:
    has = request.has
    if has("schema", "which_table"):
        return True
    if request.tables or has("table"):
        return not (measures or has("ranking", "peak"))
    return has("structure") and has("operator", "database", "communication") and not measures


def _check_words(request: Request, text: str) -> None:
    """A stray word is passed over only where the rest leaves no doubt, and the answer says so."""
    if request.has("unsupported") or (request.cues == 1 and _DEFINITION.search(text)):
        raise NotUnderstood("it asks for something that a profile does not hold")
    unknown = f"I do not know {', '.join(map(repr, request.ignored[:5]))}"
    if not request.topic:
        raise NotUnderstood(unknown if request.ignored else "it fits none of my topics")
    if len(request.ignored) > _strays_allowed(request):
        raise NotUnderstood(unknown)
    for word in request.ignored:
        # A number is a condition, and a word before "operators" chooses among them.
        if not word.isalpha() or re.search(rf"{re.escape(word)}\W*(operator|ops?\b|算子)", text):
            raise NotUnderstood(unknown)


def _strays_allowed(request: Request) -> int:
    """Each cue past those that settle the topic pays for one unknown word."""
    has = request.has
    if has(*_TECHNICAL):
        needed = 0 if has("communication_api", "collective") else 1
        return min(request.cues - needed, _MOST_STRAYS)
    needed = 1 if has("operator") and has("time") else 2
    return max(request.cues - needed, 0)


def _check_options(request: Request) -> None:
    """Declines a condition that the topic's answer would not honour."""
    if request.has("negation") or (request.has("exclude") and not request.names):
        raise NotUnderstood("I can leave out only operators, named after `except`")
    if request.has("least") and request.topic != "top":
        raise NotUnderstood("I find the lowest only by time, calls or a pipe metric")
    if "step" in request.places and request.topic not in ("top", "steps"):
        raise NotUnderstood("only operators and step times can be asked of one step")
    if request.percentiles and request.topic != "top":
        raise NotUnderstood("I give percentiles only of operators")
    if request.metric and request.topic not in ("top", "schema"):
        raise NotUnderstood("I give a metric only of operators")
    if request.names and (
        request.topic not in ("top", "diagnose")
        or (request.topic == "diagnose" and request.has("exclude"))
    ):
        raise NotUnderstood("only times, metrics and a diagnosis can be asked of one operator")
    if request.count == 0:
        raise NotUnderstood("it asks for no rows")
