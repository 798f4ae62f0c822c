"""The gate over a short history of a plain command, with its config outside the repository."""

import json

import pytest
from harness import FIXTURES, Repository, profduel, profduel_json

PROGRAM = """\
__attribute__((noinline)) static unsigned long spin(unsigned long value)
{
    for (long i = 0; i < 10000000; i++)
        value = value * value + 1;
    return value;
}

int main(int count, char **words)
{
    return spin(count) == 3;
}
"""


class History(Repository):
    """A start, a merged branch, a commit that does not build, and its mend, which is slower."""

    def __init__(self, folder):
        super().__init__(folder / "work")
        self.builds, self.config = folder / "builds", Repository(folder / "configs").path / "g.yml"
        self.config.write_text(
            f"build: git rev-parse HEAD >> {self.builds}; cc -g -O1 -o spin spin.c\n"
            "run: ./spin\nbudget: 2s\nresolution: 50%\ntolerance: 50%\ntotal_tolerance: 25%\n"
        )
        self.write("spin.c", PROGRAM)
        self.start = self.commit("Start")
        self.git("switch", "-q", "-c", "side")
        self.write("README", "words")
        self.commit("Describe it")
        self.git("switch", "-q", "main")
        self.git("merge", "-q", "--no-ff", "-m", "Merge the description", "side")
        self.merge = self.git("rev-parse", "HEAD")
        self.replace("spin.c", "10000000", "ten million")
        self.broken = self.commit("Break it")
        self.replace("spin.c", "ten million", "50000000")
        self.slow = self.commit("Spin for longer")

    def backtest(self, *words):
        return profduel_json("backtest", "--config", self.config, *words, cwd=self.path)


@pytest.mark.live
def test_each_merged_commit_gets_its_verdict_once(tmp_path):
    history = History(tmp_path)
    found = history.backtest("--out", tmp_path / "out")
    assert [(c["commit"], c["against"], c["verdict"]) for c in found["commits"]] == [
        (history.merge, history.start, "pass"),
        (history.broken, history.merge, "unbuilt"),
        (history.slow, history.merge, "regression"),
    ]
    assert found["commits"][2]["function"] == "spin"
    assert found["failure_rate"] == 0.5
    built = [commit for commit in history.builds.read_text().split() if commit != history.broken]
    assert built == [history.merge, history.start, history.slow]
    assert history.git("status", "--porcelain") == ""
    profduel("check", "--from", found["commits"][2]["folder"], cwd=tmp_path, code=1)

    words = ["--config", history.config, "--out", tmp_path / "out", f"{history.start}.."]
    done = profduel("backtest", *words, cwd=history.path)
    assert "Commit 2 of 3" in done.stderr and "Commit 3 of 3" not in done.stderr
    assert "cpu rose in spin" in done.stdout and "1 failed (50%), 1 passed" in done.stdout

    again = history.backtest("--out", tmp_path / "out", "--floor", "5%", history.merge)
    assert not again["commits"][0]["resumed"]


@pytest.mark.live
def test_a_speed_up_run_backwards_fails(tmp_path):
    history = History(tmp_path)
    history.replace("spin.c", "50000000", "10000000")
    history.commit("Spin less")
    (commit,) = history.backtest("--last", "1", "--reverse")["commits"]
    assert (commit["verdict"], commit["function"]) == ("regression", "spin")


def test_a_frozen_entry_is_resumed(tmp_path):
    history = History(tmp_path)
    words = ["--out", tmp_path / "out", history.broken]
    profduel("backtest", "--config", history.config, *words, cwd=history.path, code=2)
    saved = tmp_path / "out" / history.broken[:10] / "backtest.json"
    identity = {
        key: json.loads(saved.read_text())[key] for key in ("commit", "against", "settings")
    }
    frozen = json.loads((FIXTURES / "backtest-1.json").read_text())
    saved.write_text(json.dumps(frozen | identity))
    (commit,) = history.backtest(*words)["commits"]
    assert (commit["resumed"], commit["verdict"], commit["function"]) == (
        True,
        "regression",
        "spin",
    )
    assert commit["change"] == frozen["change"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["HEAD..HEAD~1"], "a range is OLDER..NEWER"),
        (["main...side"], "three dots"),
        (["--last", "0"], "at least one commit"),
        (["--last", "2", "HEAD"], "not both"),
        (["nowhere"], "nowhere"),
        (["HEAD~1"], "no commit got a verdict"),
    ],
)
def test_what_cannot_be_checked_is_an_error(tmp_path, words, message):
    history = History(tmp_path)
    done = profduel("backtest", "--config", history.config, *words, cwd=history.path, code=2)
    assert message in done.stderr
