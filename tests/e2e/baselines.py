"""What the tests of baseline stores share."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import Repository, profduel, run
from servers.series import pprof, read_pprof

DAY = 86_400


class Project(Repository):
    """A repository in which `profduel baseline` runs. Profiles are made beside it."""

    def __init__(self, path, env=None):
        super().__init__(path)
        self.env = env or {}

    @classmethod
    def clone(cls, url, path, *options, env=None):
        run("git", "clone", "-q", *options, url, path, env=env)
        return cls(path, env)

    def configure(self, store="git", **keys):
        self.write(".profduel.yml", json.dumps({"service": "shop", "baseline": str(store)} | keys))

    def configure_access(self, location, **access):
        self.write(
            ".profduel.yml", json.dumps({"service": "shop", "baseline": location, "store": access})
        )

    def baseline(self, *arguments, env=None, **options):
        return profduel(
            "baseline", *arguments, cwd=self.path, env=self.env | (env or {}), **options
        )

    def json(self, *arguments, **options):
        return json.loads(self.baseline(*arguments, "--format", "json", **options).stdout)

    def profile(self, name="web", days_old=0, kind=("cpu", "nanoseconds")):
        """Its one function is named like the file."""
        path = self.path.parent / f"{name}.pb"
        recorded_ns = int((time.time() - days_old * DAY) * 1e9)
        path.write_bytes(pprof({f"main;{name}": 10**9}, kind, time_ns=recorded_ns))
        return path

    def put(self, *arguments, name="web", days_old=0, **options):
        return self.baseline("put", self.profile(name, days_old), *arguments, **options)

    def get(self, *arguments, **options):
        return self.json("get", "--out", self.path.parent / "fetched", *arguments, **options)

    def fail_to_get(self, *arguments, **options):
        out = self.path.parent / "not-fetched"
        done = self.baseline("get", "--out", out, *arguments, code=2, **options)
        assert not out.exists()
        return done.stderr

    def listed(self, *arguments):
        return {row["commit"]: row for row in self.json("list", *arguments)["baselines"]}


def origin_of(path):
    """What a stored profile's comments say of it."""
    _, strings = read_pprof(Path(path).read_bytes())
    prefix = "profduel.v1 "
    return dict(text[len(prefix) :].split("=", 1) for text in strings if text.startswith(prefix))


def instances_in(fetched):
    return sorted(origin_of(path)["instance"] for path in fetched["files"])


def put_at_once(projects, count=20):
    """Returns the instances that were put."""
    names = [f"web-{number:02}" for number in range(count)]
    with ThreadPoolExecutor(count) as pool:
        puts = [pool.submit(projects[i % len(projects)].put, name=n) for i, n in enumerate(names)]
    for put in puts:
        put.result()
    return names


def check_round_trip(project):
    """What every store of files must do."""
    old = project.commit("Old")
    project.put(name="stale", days_old=40)
    deployed = project.commit("Deployed")
    project.baseline("put", project.profile("web-1"), project.profile("web-2"))
    project.commit("Newer")

    assert list(project.listed()) == [deployed, old]
    fetched = project.get()
    assert (fetched["commit"], fetched["behind"]) == (deployed, 1)
    assert instances_in(fetched) == ["web-1", "web-2"]
    assert project.json("prune")["deleted"] == [{"commit": old, "profiles": 1}]
    assert list(project.listed()) == [deployed]
