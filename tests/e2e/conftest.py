import shutil
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")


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
