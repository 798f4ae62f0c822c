"""check --from on frozen recordings: no process is started, and no repository is at hand."""

import json
import shlex
import shutil

import pytest
from harness import FIXTURES, profduel, profduel_json
from shop import regressions

RELEASED, WITH_CHANGE = FIXTURES / "recording-1", FIXTURES / "recording-1-change"
LENIENT = ["--tolerance", "900%", "--total-tolerance", "100%", "--latency-tolerance", "900%"]


def copy(recording, folder, **manifest):
    """A copy of the recording, with those keys of its run.json replaced."""
    shutil.copytree(recording, folder)
    path = folder / "run.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | manifest))
    return folder


def test_the_released_recording_still_opens(tmp_path):
    result = profduel_json("check", "--from", RELEASED, cwd=tmp_path, code=1)
    finding = regressions(result)[0]
    assert (finding["function"], finding["touched"]) == ("run_report", None)
    assert result["production"]["replicates"] == 3


def test_a_recording_knows_its_edits_and_its_flags(tmp_path):
    result = profduel_json("check", "--from", WITH_CHANGE, cwd=tmp_path, code=0)
    finding = regressions(result)[0]
    assert (finding["function"], finding["touched"], finding["own"]) == ("run_report", True, True)
    assert result["warn_only"]


def test_the_repeat_command_has_the_policy_flags(tmp_path):
    result = profduel_json("check", "--from", RELEASED, *LENIENT, cwd=tmp_path, code=0)
    assert profduel_json(*shlex.split(result["repeat"])[1:], cwd=tmp_path, code=0) == result


def test_saved_flags_apply_until_they_are_overridden(tmp_path):
    saved = copy(RELEASED, tmp_path / "saved", policy_flags=LENIENT)
    profduel("check", "--from", saved, cwd=tmp_path, code=0)
    profduel("check", "--from", saved, "--tolerance", "3%", cwd=tmp_path, code=1)
    broken = copy(RELEASED, tmp_path / "broken", policy_flags=["--tolerance", "much"])
    assert "was recorded with" in profduel("check", "--from", broken, code=2).stderr


@pytest.mark.parametrize(
    ("manifest", "config", "key"),
    [
        ({"policy_flags": ["--floor", "5%"]}, "", "floor"),
        ({"accepts": ["run_report +900% wanted"]}, "", "Profduel-Accept"),
        ({}, "ignore: [run_report]", "ignore"),
        ({}, "measure: [cpu, alloc]", "measure"),
        ({}, "# A comment is no rule.", None),
    ],
)
def test_shards_whose_rules_differ_are_refused(tmp_path, manifest, config, key):
    other = copy(RELEASED, tmp_path / "other", id="other", **manifest)
    with (other / "config.yml").open("a") as rules:
        rules.write(f"{config}\n")
    done = profduel("check", "--from", RELEASED, other, cwd=tmp_path, code=2 if key else 1)
    assert not key or f"differ in '{key}'" in done.stderr


def test_too_few_processes_are_inconclusive(tmp_path):
    manifest = json.loads((RELEASED / "run.json").read_text())
    run, rounds = manifest["run"] | {"rounds": 4}, manifest["rounds"][:4]
    few = copy(RELEASED, tmp_path / "few", run=run, rounds=rounds)
    for side in "base", "candidate":
        (few / "cpu" / side / "005.pb.gz").unlink()
    result = profduel_json("check", "--from", few, cwd=tmp_path, code=3)
    assert "4 pairs of processes" in result["reason"] and not regressions(result)
    profduel("check", "--from", few, "--inconclusive", "pass", cwd=tmp_path, code=0)
