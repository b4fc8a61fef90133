"""The figures of the latency model that no data sheet gives, and their file."""

import json
import math
import os
from dataclasses import asdict, dataclass, field, fields
from functools import cache
from pathlib import Path
from typing import Any

from ptoc.support.diagnostics import Location
from ptoc.support.documents import read_document
from ptoc.support.errors import InputError

_FORMAT = "ptoc-matmul-calibration"
_VERSION = 1
SMALLEST_FIGURE, _LARGEST = 1e-6, 1e6


def _figure(prior: float, spread: float, most: float = _LARGEST) -> Any:
    """A fit starts at `prior`, and is held to about a factor of `spread` around it."""
    return field(default=prior, metadata={"spread": spread, "most": most})


@dataclass(frozen=True)
class Calibration:
    """The defaults are the priors of a fit; `load_calibration` gives fitted figures."""

    launch_us: float = _figure(3.0, 2.0)
    vector_pass_us: float = _figure(2.0, 2.0)
    """The launch of a padding or reduction pass."""
    dequantize_us: float = _figure(10.0, 3.0)
    """The fixed cost of a kernel whose vector cores scale integer sums."""
    cold_bytes_per_cycle: float = _figure(50.0, 1.5)
    """What one core draws from HBM."""
    l2_efficiency: float = _figure(0.9, 1.2, most=1.0)
    hbm_efficiency: float = _figure(0.9, 1.1, most=1.0)
    short_row_cost: float = _figure(0.3, 2.0)
    """What the unused bytes of a memory line cost, against used ones."""
    misaligned_row_cost: float = _figure(1.0, 2.0)
    """The same, for the further lines that a misaligned row straddles."""
    ragged_store_cost: float = _figure(2.0, 2.0)
    """The extra time of stores whose rows do not start on 32 bytes, against aligned ones."""
    scalar_cycles: float = _figure(16.0, 2.0)
    """The set-up of one cube instruction."""
    stall: float = _figure(0.1, 2.0, most=1.0)
    """What is lost when loads and compute take equally long, and wait for each other."""

    def to_text(self) -> str:
        figures = {name: float(f"{value:.4g}") for name, value in asdict(self).items()}
        document = {"format": _FORMAT, "version": _VERSION, "figures": figures}
        return json.dumps(document, indent=2) + "\n"

    @classmethod
    def from_figures(cls, figures: object, place: Location) -> "Calibration":
        limits = {figure.name: figure.metadata["most"] for figure in fields(cls)}
        if not isinstance(figures, dict) or figures.keys() != limits.keys():
            raise InputError(f"a calibration has exactly these figures: {', '.join(limits)}", place)
        for name, value in figures.items():
            number = value if type(value) in (int, float) else math.nan
            if not SMALLEST_FIGURE <= number <= limits[name]:
                bounds = f"between {SMALLEST_FIGURE:g} and {limits[name]:g}"
                raise InputError(f"'{name}' must be a number {bounds}, not {value!r}", place)
        return cls(**figures)


def load_calibration(path: str | os.PathLike[str] | None = None) -> Calibration:
    """The figures in a file, or those that ptoc comes with."""
    if path is None:
        return _built_in()
    document = read_document(path, _FORMAT, _VERSION, "matmul calibration")
    return Calibration.from_figures(document.get("figures"), Location(os.fspath(path)))


@cache
def _built_in() -> Calibration:
    return load_calibration(Path(__file__).with_name("calibration.json"))
