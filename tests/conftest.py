import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def pytest_addoption(parser):
    parser.addoption("--configs", type=int, default=24, help="how many random configs to test")
    parser.addoption("--first-config", type=int, default=0, help="the seed of the first random config")


def pytest_generate_tests(metafunc):
    if "config_seed" in metafunc.fixturenames:
        first = metafunc.config.getoption("--first-config")
        metafunc.parametrize("config_seed", range(first, first + metafunc.config.getoption("--configs")))
