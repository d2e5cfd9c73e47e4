"""Settings shared by the unit tests and by the notebooks, whose kernels inherit them."""

import os

from hypothesis import settings

settings.register_profile("book", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("book")


def pytest_addoption(parser):
    parser.addoption("--preset", default="smoke", help="the size at which notebooks run")


def pytest_configure(config):
    os.environ["CONTRASTLAB_PRESET"] = config.getoption("--preset")
    os.environ["CONTRASTLAB_STRICT"] = "1"
    os.environ["CONTRASTLAB_PROGRESS"] = "0"
