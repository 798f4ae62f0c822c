"""`bisect` on real builds. tests/unit/bisect_test.c has the search's harder cases."""

import pytest
from frozen import assert_has_form_of
from harness import profduel, profduel_json
from spinning import Spinning


@pytest.mark.live
def test_it_finds_the_commit_inside_a_merge_and_resumes(tmp_path):
    project = Spinning(tmp_path)
    project.commit("Nothing")
    broken = project.spin_for("ten million")
    project.spin_for(10_000_000)
    project.git("switch", "-q", "-c", "side")
    slow = project.spin_for(50_000_000)
    project.git("switch", "-q", "main")
    project.git("merge", "-q", "--no-ff", "-m", "Merge", "side")
    merge = project.git("rev-parse", "HEAD")
    project.git("bisect", "start")
    project.write("spin.c", "unfinished")

    def state():
        return [
            project.git(*words) for words in (["diff"], ["bisect", "log"], ["show-ref", "--head"])
        ]

    before = state()
    found = profduel_json("bisect", "--good", project.start, "--function", "spin", cwd=tmp_path)
    assert (found["commit"], found["merge"], found["skipped"]) == (slow, merge, [broken])
    assert not found["spread"] and found["findings"][0]["function"] == "spin"
    assert state() == before
    assert_has_form_of(found, "bisect-1.json")

    again = profduel("bisect", "--good", project.start, "--function", "spin", cwd=tmp_path)
    assert again.stdout.splitlines()[:2] == [
        "The first commit that raised the CPU of spin:",
        f"{slow} Spin 50000000 times",
    ]
    assert again.stderr.count("Checking") == 1 and broken[:10] in again.stderr
    unknown = profduel(
        "bisect", "--good", project.start, "--function", "spun", cwd=tmp_path, code=2
    )
    assert "matches 'spun'" in unknown.stderr
    for flags, words in [
        (["--function", "spin", "--type", "heap"], "does not measure 'heap'"),
        (["--route", "GET /"], "it has timed no route"),
    ]:
        refused = profduel("bisect", "--good", project.start, *flags, cwd=tmp_path, code=2)
        assert words in refused.stderr


def test_ends_that_are_swapped_missing_or_broken_are_errors(tmp_path):
    project = Spinning(tmp_path)
    project.spin_for("ever")
    for words, message in [
        ([], "needs --good"),
        (["--good", "HEAD", "--bad", project.start], "--good is the older commit"),
        (["--good", project.start], "cannot compare the good commit with the bad one"),
    ]:
        assert message in profduel("bisect", *words, cwd=tmp_path, code=2).stderr
