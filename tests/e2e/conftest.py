import shutil
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")


# Those that read files and answer at once, and one whole check.
SANITIZED = (
    "test_compare",
    "test_profiles",
    "test_traffic_read",
    "test_traffic_scrub",
    "test_reports.py",
    "test_baseline.py",
    "test_forge_post",
    "test_init",
    "test_the_demo",
)


def pytest_collection_modifyitems(items):
    for item in items:
        if any(part in item.nodeid for part in SANITIZED):
            item.add_marker("sanitized")


@pytest.fixture
def open_path():
    """Like tmp_path, but any user may write there. Holds a copy of the program, in bin/."""
    from harness import PROFDUEL

    with tempfile.TemporaryDirectory() as name:
        path = Path(name)
        path.chmod(0o777)
        (path / "bin").mkdir()
        for built in [PROFDUEL, *PROFDUEL.parent.glob("*.so")]:
            shutil.copy(built, path / "bin")
        yield path
