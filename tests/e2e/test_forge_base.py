"""Which commit `check` takes for the base, by the event that CI describes."""

import json

import pytest
from harness import Repository, profduel, run

GONE = "1" * 40


class History(Repository):
    """
    first - fork - moved        main
              \\      \\
               \\     merge      the forge's test merge
                \\    /
                 head - caught_up (has merged `moved`)
    """

    def __init__(self, path):
        super().__init__(path)
        # No change is in `paths`, so a check ends once it has found its base.
        self.write(".profduel.yml", "run: 'false'\npaths: ['*.c']\n")
        self.ids = {"first": self.commit("First"), "fork": self.commit("Fork")}
        self.ids["moved"] = self.commit("Moved on")
        self.git("update-ref", "refs/remotes/origin/main", "HEAD")
        self.add("head", "fork")
        self.add("merge", "moved", "head")
        self.add("caught_up", "head", "moved")

    def add(self, name, *parents):
        flags = [word for parent in parents for word in ("-p", self.ids[parent])]
        self.ids[name] = self.git("commit-tree", *flags, "-m", name, "HEAD^{tree}")
        self.git("branch", name, self.ids[name])

    def spell_out(self, value):
        """Puts ids in place of the commits' names."""
        if isinstance(value, dict):
            return {key: self.spell_out(member) for key, member in value.items()}
        return self.ids.get(value, value)


def actions(name, event, **more):
    return {"GITHUB_ACTIONS": "true", "GITHUB_EVENT_NAME": name, "event": event} | more


def pull_request(head, base="fork", name="pull_request", ref="main", **more):
    pull = {"number": 7, "head": {"sha": head}, "base": {"sha": base, "ref": ref}}
    return actions(name, {"pull_request": pull}, **more)


def merge_request(kind, **more):
    names = {"IID": 7, "EVENT_TYPE": kind, "DIFF_BASE_SHA": "first"} | more
    return {"GITLAB_CI": "true"} | {f"CI_MERGE_REQUEST_{key}": names[key] for key in names}


CASES = {
    "a test merge, whose event is behind": ("merge", pull_request("head"), "moved"),
    "a test merge without an event": (
        "merge",
        actions("pull_request", {}, GITHUB_REF="refs/pull/7/merge", GITHUB_BASE_REF="main"),
        "moved",
    ),
    "the head in place of the merge": ("head", pull_request("head", "moved"), "fork"),
    "a head that has merged the target": ("caught_up", pull_request("caught_up"), "moved"),
    "another target than main": ("head", pull_request("head", "first", ref="old"), "first"),
    "gitea": ("caught_up", pull_request("caught_up", "moved", GITEA_ACTIONS="true"), "moved"),
    "a merge queue": (
        "merge",
        actions("merge_group", {"merge_group": {"base_sha": "fork"}}),
        "fork",
    ),
    "a push": ("moved", actions("push", {"before": "first"}), "first"),
    "a force push": ("moved", actions("push", {"before": "head"}), "fork"),
    "a force push whose old tip is gone": ("head", actions("push", {"before": GONE}), "fork"),
    "a new branch": ("head", actions("push", {"before": "0" * 40}), "fork"),
    "gitlab, detached": ("head", merge_request("detached", TARGET_BRANCH_SHA=""), "first"),
    "gitlab, merged": ("merge", merge_request("merged_result", TARGET_BRANCH_SHA="moved"), "moved"),
    "gitlab, a train": ("merge", merge_request("merge_train", TARGET_BRANCH_SHA="fork"), "moved"),
    "gitlab, a push": ("moved", {"GITLAB_CI": "true", "CI_COMMIT_BEFORE_SHA": "first"}, "first"),
}


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    return History(tmp_path_factory.mktemp("history"))


def check(history, folder, checked_out, job, cwd=None, code=0):
    env = history.spell_out({"GITHUB_SHA": checked_out, "CI_COMMIT_SHA": checked_out} | job)
    (folder / "event.json").write_text(json.dumps(env.pop("event", {})))
    env["GITHUB_EVENT_PATH"] = folder / "event.json"
    flags = ("--candidate", history.ids[checked_out], "--format", "json")
    return profduel("check", *flags, cwd=cwd or history.path, env=env, code=code)


@pytest.mark.parametrize(("checked_out", "job", "base"), CASES.values(), ids=CASES)
def test_finds_the_base(history, tmp_path, checked_out, job, base):
    result = json.loads(check(history, tmp_path, checked_out, job).stdout)
    assert result["run"]["base"] == history.ids[base]


def test_fetches_the_first_parent_into_a_clone_of_depth_one(history, tmp_path):
    run("git", "clone", "--depth=1", "-b", "merge", history.path.as_uri(), tmp_path / "clone")
    done = check(history, tmp_path, "merge", pull_request("head"), cwd=tmp_path / "clone")
    assert json.loads(done.stdout)["run"]["base"] == history.ids["moved"]


@pytest.mark.parametrize(
    ("job", "words"),
    [
        (pull_request("head", name="pull_request_target"), "must not run a change"),
        (actions("workflow_run", {}), "must not run a change"),
        (pull_request("head", GONE), "base that the CI event names"),
    ],
)
def test_takes_no_other_base_where_the_events_own_cannot_be_had(history, tmp_path, job, words):
    assert words in check(history, tmp_path, "head", job, code=2).stderr
