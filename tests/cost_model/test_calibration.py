"""What tools/calibrate_vector.py reads."""

import pytest

import ptoc
from ptoc.cost_model.vector.timing import default_core
from tests.cost_model.kernels import kernel, scope
from tools.calibrate_vector import read_kernels


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (",a,50", "needs a name"),
        ("one,a,", "measured cycles above 0"),
        ("one,a,-50", "measured cycles above 0"),
        ("bare,a,50", "one vecscope, not 0"),
    ],
)
def test_a_bad_row_is_refused_by_line(tmp_path, row, message):
    (tmp_path / "one.pto").write_text(kernel(scope()))
    (tmp_path / "bare.pto").write_text(kernel(""))
    (tmp_path / "index.csv").write_text(f"name,family,measured_cycles\none,a,50\n{row}\n")
    with pytest.raises(ptoc.InputError, match=f"index.csv:3: .*{message}"):
        read_kernels(tmp_path, default_core())
