"""`check` with baselines, in what CI checks out."""

import json

from baselines import Project
from harness import free_port, profduel
from shop import Shop

QUICK = "budget: 1s\nresolution: 50%"
ANY_VERDICT = (0, 1, 3)


def check(path, **options):
    arguments = "check", "--out", path.parent / "out", "--format", "json"
    return profduel(*arguments, cwd=path, **options)


def test_a_test_merge_at_depth_one_gets_its_base_and_an_ancestors_baseline(tmp_path):
    shop = Shop(tmp_path / "origin", QUICK)
    Project(shop.path).put()
    head = shop.commit("Propose")
    shop.git("switch", "-q", "main")
    shop.commit("Not deployed yet")
    shop.git("switch", "-q", "--detach")
    shop.git("merge", "-q", "--no-edit", "change")
    shop.git("update-ref", "refs/pull/7/merge", "HEAD")

    job = Project(tmp_path / "job")
    job.git("remote", "add", "origin", f"file://{shop.path}")
    job.git("fetch", "-q", "--depth=1", "origin", "refs/pull/7/merge:refs/remotes/pull/7/merge")
    job.git("checkout", "-q", "pull/7/merge")
    event = {"pull_request": {"number": 7, "head": {"sha": head}, "base": {"ref": "main"}}}
    (tmp_path / "event.json").write_text(json.dumps(event))
    env = {
        "GITHUB_ACTIONS": "true",
        "GITHUB_API_URL": f"http://127.0.0.1:{free_port()}",
        "GITHUB_EVENT_NAME": "pull_request",
        "GITHUB_EVENT_PATH": tmp_path / "event.json",
        "GITHUB_REF": "refs/pull/7/merge",
        "GITHUB_SHA": job.git("rev-parse", "HEAD"),
    }
    production = json.loads(check(job.path, env=env, code=ANY_VERDICT).stdout)["production"]
    assert (production["commit"], production["behind"]) == (shop.base, 1)


def test_an_unreachable_store_is_a_warning_unless_production_decides(tmp_path):
    store = f"http://127.0.0.1:{free_port()}/profiles"
    shop = Shop(tmp_path / "shop", f"{QUICK}\nbaseline: {store}")
    shop.commit("Propose")
    done = check(shop.path, code=ANY_VERDICT)
    assert any("could not be read" in warning for warning in json.loads(done.stdout)["warnings"])
    assert "no answer from" in profduel("check", "--no-base-build", cwd=shop.path, code=2).stderr
