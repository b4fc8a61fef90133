"""The pipe metrics that a profile holds, under the names that people use for them."""

import re
from dataclasses import dataclass

from ptoc.profile.answer import size_text, time_text
from ptoc.profile.capture import Capture, text_of
from ptoc.profile.dictionary import TABLES, metric_of
from ptoc.support.errors import InputError

METRIC_COLUMNS = ("globalTaskId", "name", "value")

_SAME_PIPE = {"cube": "mac", "vector": "vec"}


@dataclass(frozen=True)
class Metric:
    """`mte2_ratio` stands for both aic_mte2_ratio and aiv_mte2_ratio."""

    name: str

    @classmethod
    def named(cls, text: object) -> "Metric":
        name = metric_of(text)[0] if isinstance(text, str) else ""
        if not re.fullmatch(r"[a-z]\w*_\w+", name, re.ASCII):
            raise InputError(f"a metric is named like mte2_ratio or aiv_vec_time, not {text!r}")
        return cls(name)

    @property
    def is_share(self) -> bool:
        """A share is averaged over time. Times, cycles and bytes are summed."""
        return bool(re.search(r"ratio|rate|utilization", self.name))

    @property
    def column(self) -> str:
        units = {"time": "_ns", "datas": "_bytes"}
        return self.name + units.get(self.name.rpartition("_")[2], "")

    def text(self, value: float) -> str:
        if self.column.endswith(("_ns", "_bytes")):
            return time_text(value) if self.column.endswith("_ns") else size_text(value)
        return f"{value:.1%}" if self.is_share else f"{value:.0f}"

    def covers(self, recorded: str) -> bool:
        wanted, recorded = _canonical(self.name), _canonical(recorded)
        return recorded in (wanted, f"aic_{wanted}", f"aiv_{wanted}")


def recorded_metrics(capture: Capture) -> dict[int, str]:
    """By their keys in STRING_IDS."""
    if not capture.has("TASK_PMU_INFO", *METRIC_COLUMNS):
        return {}
    keys = "SELECT DISTINCT name FROM TASK_PMU_INFO WHERE typeof(name) = 'integer'"
    rows = capture.lookup(f"SELECT name, {text_of('name')} FROM ({keys})")
    return {key: metric_of(str(text))[0] for key, text in rows}


def metric_lack(capture: Capture, metric: Metric) -> str | None:
    recorded = sorted(set(recorded_metrics(capture).values()))
    if any(map(metric.covers, recorded)):
        return None
    if recorded:
        return f"no kernel has a value for {metric.name}; the profile has {', '.join(recorded)}"
    return f"no column {metric.name}; collect it with {TABLES['TASK_PMU_INFO'].setting}"


def values_sql(capture: Capture, metric: Metric) -> str:
    """A value for each kernel that has metrics: the mean of its replays, on its busier core."""
    keys = ", ".join(str(k) for k, name in recorded_metrics(capture).items() if metric.covers(name))
    # The profiler gives a utilization in percent.
    scale = " / 100.0" if metric.name.endswith("utilization") else ""
    return f"""
            SELECT globalTaskId, MAX(IIF(name IN ({keys}), value, 0)){scale} AS value FROM (
              SELECT globalTaskId, name, AVG(value) AS value FROM TASK_PMU_INFO GROUP BY 1, 2
            ) GROUP BY 1
          """


def _canonical(name: str) -> str:
    """Releases differ in what they call a pipe, and in `_exe` and `_extra`."""
    parts = (part for part in name.split("_") if part not in ("exe", "extra"))
    return "_".join(_SAME_PIPE.get(part, part) for part in parts)
