"""A wrongly typed argument of a public function raises `ptoc.Error`, whichever it is."""

import inspect
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import ptoc
from ptoc import analysis, frontend, matmul
from tests.shared_data import ROOT

KERNEL = """func.func @k() attributes {pto.entry} {
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>
  }
  return
}"""
PROFILE = ROOT / "examples/profile/kernel_details.csv"
ODD = [None, "?", b"?", 1.5, -1, [object()], {object(): object()}, np.zeros(2)]


def calls():
    """Each function, with right values for the arguments that have no default."""
    module, profile = ptoc.parse(KERNEL), ptoc.profile.open(PROFILE)
    (mask,) = (result for op in module.walk() for result in op.results)
    sizes, one = {"m": 16, "n": 16, "k": 16}, {"shapes": [(16, 16, 16)], "workers": 1}
    launch_map = matmul.LaunchMap.build(**one)
    Path("shapes.csv").write_text("m,n,k\n16,16,16\n")
    for function in (ptoc.parse, ptoc.run, ptoc.cost):
        yield function, {"source": module}
    yield ptoc.optimize, {"source": module, "passes": ["scope-cse"]}
    yield ptoc.verify, {"before": module, "after": module, "trials": 1}
    yield ptoc.profile.open, {"path": PROFILE}
    for name in ("top", "comm", "dispatch", "steps", "memory", "schema", "diagnose"):
        yield getattr(profile, name), {}
    yield profile.sql, {"query": "SELECT 1"}
    yield profile.ask, {"question": "top 3"}
    yield profile.compare, {"after": profile}
    yield profile.top().records, {}
    yield matmul.plan, sizes
    yield matmul.plan(**sizes).emit, {}
    yield matmul.read_shapes, {"path": "shapes.csv"}
    yield matmul.LaunchMap.build, one
    yield launch_map.save, {"path": "map.json"}
    yield matmul.LaunchMap.load, {"path": "map.json"}
    yield launch_map.lookup, sizes
    yield launch_map.plan, {**sizes, "key": launch_map.keys[0]}
    for kind in (analysis.KnownMasks, analysis.DemandedBytes, analysis.Provenance):
        yield kind, {"root": module}
        yield kind(module).of, dict.fromkeys(inspect.signature(kind(module).of).parameters, mask)
    bytes_ = {"first": mask, "first_byte": 0, "second": mask, "second_byte": 0}
    yield analysis.Provenance(module).same, bytes_
    yield frontend.build, {"function": lambda: None, "types": [], "name": "k"}
    yield frontend.ptr, {"element": frontend.f32}


def test_every_argument_of_every_function(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    crashes = []
    for function, right in calls():
        function(**right)
        for name, parameter in inspect.signature(function).parameters.items():
            for value in ODD * (parameter.kind is not parameter.VAR_POSITIONAL):
                try:
                    with suppress(ptoc.Error):
                        function(**{**right, name: value})
                except Exception as error:
                    crashes.append(f"{function.__qualname__}({name}={value!r}): {error!r}")
    assert not crashes, "\n".join(crashes)


@pytest.mark.parametrize("promise", ["no_alias", "fast_math"])
def test_a_text_is_not_taken_for_a_promise(promise):
    with pytest.raises(ptoc.InputError, match=f"{promise} must be True or False, not 'false'"):
        ptoc.optimize(KERNEL, **{promise: "false"})


def test_an_op_is_not_taken_for_a_value_that_nothing_demands():
    module = ptoc.parse(KERNEL)
    with pytest.raises(ptoc.InputError, match="expected a value"):
        analysis.DemandedBytes(module).of(module)
