import fcntl
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """Public data that cannot be shipped with the project."""
    directory = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not directory.is_dir():
        pytest.skip("the public test data are not in ../shared/data")
    return directory


@pytest.fixture
def conda_prefix():
    """The directory of ELMo's environment, locked so that only one test builds it at a time."""
    if not shutil.which("conda"):
        pytest.skip("ELMo needs conda on the PATH")
    prefix = Path(__file__).resolve().parents[1] / ".snakemake" / "conda"
    prefix.mkdir(parents=True, exist_ok=True)
    with (prefix / "tests.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield str(prefix)
