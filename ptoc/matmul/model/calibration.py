"""The figures of the latency model that no data sheet gives, and their file."""

import json
import math
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from functools import cache
from pathlib import Path
from typing import Any

from ptoc.support.diagnostics import Location
from ptoc.support.documents import read_document
from ptoc.support.errors import InputError
from ptoc.target.chips import load_chip

_FORMAT = "ptoc-matmul-calibration"
_VERSION = 2
_REFERENCE_CHIPS = {"a5": "A5", "a2a3": "910B1"}
SMALLEST_FIGURE, _LARGEST = 1e-6, 1e6


def _figure(prior: float, spread: float, most: float = _LARGEST) -> Any:
    """A fit starts at `prior`, and is held to about a factor of `spread` around it."""
    return field(default=prior, metadata={"spread": spread, "most": most})


@dataclass(frozen=True)
class Calibration:
    """Of one architecture. `prior` gives the start of a fit, and `load_calibration` its end."""

    launch_us: float = _figure(3.0, 2.0)
    vector_pass_us: float = _figure(2.0, 2.0)
    """The launch of the finishing kernel."""
    dequantize_us: float = _figure(10.0, 3.0)
    """The fixed cost of a kernel whose vector cores scale the sums."""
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
    dequantize_core_us: float = _figure(0.3, 2.0)
    """What each busy core adds to `dequantize_us`. Huawei gives 20 us for starting a whole 910B."""

    @classmethod
    def prior(cls, architecture: str) -> "Calibration":
        """With what the chip table has from published copies and vector kernels."""
        chip = load_chip(_REFERENCE_CHIPS.get(architecture, "A5"))
        rows = {name: getattr(chip, name) for name in ("short_row_cost", "misaligned_row_cost")}
        if chip.architecture != "a5":
            return cls(**rows)
        launch = chip.microseconds(chip.launch_cycles)
        # Only kernels for the 910B were measured to have a fixed cost of scaling.
        # Published copies on the 950 reach all of HBM's rate.
        scaling = dict.fromkeys(("dequantize_us", "dequantize_core_us"), SMALLEST_FIGURE)
        return cls(launch, launch, hbm_efficiency=1.0, **scaling, **rows)

    @classmethod
    def from_figures(cls, figures: object, place: Location) -> "Calibration":
        limits = {figure.name: figure.metadata["most"] for figure in fields(cls)}
        if isinstance(figures, dict):
            figures = {"dequantize_core_us": SMALLEST_FIGURE} | figures  # Version 1 lacks it.
        if not isinstance(figures, dict) or figures.keys() != limits.keys():
            raise InputError(f"a calibration has exactly these figures: {', '.join(limits)}", place)
        for name, value in figures.items():
            number = value if type(value) in (int, float) else math.nan
            if not SMALLEST_FIGURE <= number <= limits[name]:
                bounds = f"between {SMALLEST_FIGURE:g} and {limits[name]:g}"
                raise InputError(f"'{name}' must be a number {bounds}, not {value!r}", place)
        return cls(**figures)


def calibration_text(calibrations: Mapping[str, Calibration]) -> str:
    """The file that holds these, by architecture."""
    figures = {
        architecture: {name: float(f"{value:.4g}") for name, value in asdict(each).items()}
        for architecture, each in calibrations.items()
    }
    document = {"format": _FORMAT, "version": _VERSION, "architectures": figures}
    return json.dumps(document, indent=2) + "\n"


def load_calibration(
    path: str | os.PathLike[str] | None = None, architecture: str = "a5"
) -> Calibration:
    """The figures in a file, or else those that ptoc comes with."""
    own = {} if path is None else _read(path, architecture)
    return own.get(architecture) or _built_in().get(architecture) or _built_in()["a5"]


def _read(path: str | os.PathLike[str], wanted: str) -> dict[str, Calibration]:
    document = read_document(path, _FORMAT, _VERSION, "matmul calibration")
    place = Location(os.fspath(path))
    # Version 1 has one set of figures, for every chip.
    is_first = document["version"] == 1
    sets = {wanted: document.get("figures")} if is_first else document.get("architectures")
    if not isinstance(sets, dict) or not sets:
        raise InputError("a calibration has figures under 'architectures'", place)
    if unknown := sets.keys() - {wanted, *_REFERENCE_CHIPS}:
        known = " or ".join(_REFERENCE_CHIPS)
        raise InputError(f"an architecture is {known}, not {min(unknown)!r:.40}", place)
    return {name: Calibration.from_figures(figures, place) for name, figures in sets.items()}


@cache
def _built_in() -> dict[str, Calibration]:
    return _read(Path(__file__).with_name("calibration.json"), "a5")
