import pytest

from ptoc.cost_model.vector import survey
from ptoc.cost_model.vector.scope import forget_times


@pytest.fixture
def unordered(monkeypatch):
    """For kernels that use one address throughout for brevity: no barrier is added to them."""
    monkeypatch.setattr(survey, "missing_barriers", lambda *_: {})
    forget_times()
    yield
    forget_times()
