import pytest

import ptoc.profile
from tests.profile.captures import training_run


@pytest.fixture(scope="session")
def training_path(tmp_path_factory):
    return training_run().write(tmp_path_factory.mktemp("run") / "ascend_pytorch_profiler.db")


@pytest.fixture
def training(training_path):
    with ptoc.profile.open(training_path) as profile:
        yield profile
