"""`check` against a pinned release as well as against its base."""

import pytest
from harness import profduel, profduel_json
from spinning import Spinning

# No one step of these tests comes near the tolerances.
RULES = "tolerance: 500%\ntotal_tolerance: 500%\nfloor: 500%\ndrift_from: v1\ndrift_budget: 100%\n"


@pytest.mark.live
def test_rises_that_each_pass_fail_together(tmp_path):
    project = Spinning(tmp_path / "project", RULES)
    project.git("tag", "v1")
    check = ("check", "--base", "HEAD~", "--out", tmp_path / "out")
    project.spin_for(11_000_000)
    assert profduel_json(*check, cwd=project.path)["verdict"] == "pass"

    project.spin_for(60_000_000)
    project.spin_for(61_000_000)
    result = profduel_json(*check, cwd=project.path, code=1)
    finding = result["findings"][0]
    assert finding["function"] == "spin" and finding["change"] > 2
    assert "since v1" in finding["reason"]
    again = profduel_json("check", "--from", tmp_path / "out", cwd=project.path, code=1)
    assert again["findings"][0]["change"] == finding["change"]

    project.git("tag", "-d", "v1")
    assert "drift_from" in profduel(*check, cwd=project.path, code=2).stderr
