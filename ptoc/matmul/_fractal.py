"""The fractal, which is the cube's unit of data, and the sizes of tiles that it allows."""

from ptoc.matmul._problem import Form
from ptoc.target.tables import CUBE_EDGE

FRACTAL_ROWS = CUBE_EDGE
FRACTAL_BYTES = 32
"""Of each row."""


def depth_step(form: Form) -> int:
    """What k1 and a share of K are multiples of."""
    return max(FRACTAL_ROWS, FRACTAL_BYTES // form.element_bytes)


def side_steps(form: Form) -> tuple[int, int]:
    """What m1 and n1 are multiples of: a side that is contiguous in GM fills whole fractals."""
    whole = depth_step(form)
    return whole if form.transpose_a else FRACTAL_ROWS, FRACTAL_ROWS if form.transpose_b else whole
