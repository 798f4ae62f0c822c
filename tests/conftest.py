"""Lies above e2e/, since the process that directs parallel workers loads no conftest.py there."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")


# Those that read files and answer at once, and one whole check.
SANITIZED = (
    "test_check_saved",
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

# Whole files, and single tests, that measure live processes. Others carry the marker themselves.
LIVE = (
    "test_baseline_check.py",
    "test_canary.py",
    "test_check.py",
    "test_check_faults.py",
    "test_check_memory.py",
    "test_check_nginx.py",
    "test_check_services.py",
    "test_manual_examples.py",
    "test_record.py",
    "test_record_symbols.py",
    "test_runtimes.py",
    "test_runtimes_check.py",
    "test_traffic_check.py",
    "test_ci_templates.py::test_the_workflows_under_act",
    "test_ci_templates.py::test_the_gitlab_job",
    "test_hook.py::test_stops_the_push",
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if any(part in item.nodeid for part in SANITIZED):
            item.add_marker("sanitized")
        if any(part in item.nodeid for part in LIVE):
            item.add_marker("live")


def pytest_terminal_summary(terminalreporter, config):
    """Lists the failed tests for scripts/test to retry, if all are live and the run was whole."""
    path = os.environ.get("PROFDUEL_LIVE_FAILURES")
    failed = [*terminalreporter.stats.get("failed", []), *terminalreporter.stats.get("error", [])]
    if not path or hasattr(config, "workerinput") or config.option.maxfail:
        return
    are_live = all("live" in getattr(report, "keywords", {}) for report in failed)
    names = {report.nodeid: None for report in failed if are_live}
    Path(path).write_text("".join(f"{name}\n" for name in names))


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
