"""A git repository made from the shop fixture, or from any service with patches in changes/."""

import json
import shutil

from harness import FIXTURES, Repository, run, unprivileged


class Shop(Repository):
    """Starts on the branch `change`, at the one commit of `main`, which is `base`."""

    def __init__(self, path, config="", source=FIXTURES / "shop"):
        self.source = source
        shutil.copytree(source, path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("changes"))
        super().__init__(path)
        self.configure(config)
        self.base = self.commit("Open the shop")
        self.git("switch", "-q", "-c", "change")

    def configure(self, lines):
        """Sets keys of the config, in place of any earlier line for the same key."""
        keys = {line.split(":")[0] for line in lines.splitlines() if not line.startswith(" ")}
        old = (self.path / ".profduel.yml").read_text().splitlines()
        kept = [line for line in old if line.split(":")[0] not in keys]
        self.write(".profduel.yml", "\n".join([*kept, *lines.splitlines(), ""]))

    def apply(self, change, trailer=""):
        """Commits one of the fixture's patches, such as `query-in-loop` or `relinked`."""
        patch = self.source / "changes" / f"{change}.patch"
        self.git("apply", patch)
        return self.commit(f"{patch.read_text().splitlines()[0]}\n\n{trailer}")

    def check_unprivileged(self, open_path):
        """The result of a check that must find a regression."""
        run("chmod", "-R", "a+rwX", self.path)
        command = [*unprivileged(), open_path / "bin/profduel", "check", "--format", "json"]
        return json.loads(run(*command, cwd=self.path, env={"HOME": open_path}, code=1).stdout)

    def state(self, ignoring="\0"):
        """What a check must leave alone: branches, worktrees, the index and the files."""
        status = self.git("status", "--porcelain", "--branch").splitlines()
        kept = [line for line in status if ignoring not in line]
        return kept, self.git("show-ref"), self.git("worktree", "list"), self.git("ls-files", "-s")


def regressions(result):
    return [finding for finding in result["findings"] if finding["kind"] == "regression"]


def without_places(value):
    """A result without what only the repository or the folder's own path can add."""
    places = {"line", "hunks", "repeat"}
    if isinstance(value, dict):
        return {key: without_places(item) for key, item in value.items() if key not in places}
    return [without_places(item) for item in value] if isinstance(value, list) else value
