"""The ways in which a service can be built, started and found."""

import shutil

from harness import (
    free_port,
    profduel,
    profduel_json,
    require_mount_namespace,
    run,
    started,
)
from shop import Shop, regressions


def first_blamed(shop, *flags, **options):
    shop.result = profduel_json("check", *flags, cwd=shop.path, code=1, **options)
    return regressions(shop.result)[0]["function"]


def built_pair(tmp_path):
    """Two built trees outside any repository."""
    shop = Shop(tmp_path / "shop", "budget: 5s\nbuild: exit 1")
    for name in "base", "candidate":
        shutil.copytree(shop.path, tmp_path / name, ignore=shutil.ignore_patterns(".git"))
        run("make", "-C", tmp_path / name)
        if name == "base":
            shop.apply("verify-300")
    return tmp_path / "base", tmp_path / "candidate"


def test_built_trees_need_no_repository(tmp_path):
    base, candidate = built_pair(tmp_path)
    result = profduel_json(
        "check", "--base-dir", base, "--candidate-dir", candidate, cwd=tmp_path, code=1
    )
    assert regressions(result)[0]["function"] == "verify_token"


def test_running_services_are_named_by_url_and_pid(tmp_path):
    base, candidate = built_pair(tmp_path)
    ports = free_port(), free_port()
    with (
        started(base / "shop", ports[0], port=ports[0]) as old,
        started(candidate / "shop", ports[1], port=ports[1]) as new,
    ):
        flags = ["--base-url", f"http://127.0.0.1:{ports[0]}", "--base-pid", old.pid]
        flags += ["--candidate-url", f"http://127.0.0.1:{ports[1]}", "--candidate-pid"]
        result = profduel_json("check", *flags, new.pid, cwd=candidate, code=1)
        assert regressions(result)[0]["function"] == "verify_token"
        assert result["design"] == "independent"
        assert (
            "sampled for both" in profduel("check", *flags, old.pid, cwd=candidate, code=2).stderr
        )
        assert old.poll() is None and new.poll() is None


def test_a_named_candidate_is_judged_and_not_the_working_tree(tmp_path):
    shop = Shop(tmp_path, "budget: 5s")
    commit = shop.apply("verify-300")
    shop.git("switch", "-q", "main")
    shop.write("src/main.c", "does not compile")
    assert first_blamed(shop, "--candidate", "change") == "verify_token"
    assert shop.result["run"]["candidate"] == commit


def test_a_service_in_a_subfolder_is_built_and_annotated_there(tmp_path):
    shop = Shop(tmp_path, "budget: 5s")
    shop.git("switch", "-q", "main")
    (tmp_path / "services/shop").mkdir(parents=True)
    shop.git("mv", "src", "perf", "Makefile", ".profduel.yml", ".gitignore", "services/shop")
    shop.commit()
    shop.git("switch", "-q", "-C", "change")
    shop.replace("services/shop/src/hashing.c", "round < STRETCH", "round < 4 * STRETCH")
    assert first_blamed(shop, "--config", "services/shop/.profduel.yml") == "verify_token"
    assert regressions(shop.result)[0]["file"] == "services/shop/src/hashing.c"
    assert shop.result["run"]["dirty"]


def test_a_fixed_port_alternates_whole_rounds_between_setup_and_teardown(tmp_path):
    log = tmp_path / "log"
    shop = Shop(
        tmp_path / "shop",
        f"budget: 8s\nport: {free_port()}\n"
        f'setup: test -z "$(ls -A "$STATE_DIR")" && touch "$STATE_DIR/seed" && echo up >> {log}\n'
        f'run: test -e "$STATE_DIR/seed" && exec ./shop $PORT\nteardown: echo down >> {log}',
    )
    shop.apply("verify-300")
    assert first_blamed(shop) == "verify_token"
    assert shop.result["run"]["mode"] == "whole rounds"
    events = log.read_text().split()
    assert events == ["up", "down"] * (len(events) // 2) and len(events) >= 20


def test_a_pid_command_finds_a_process_in_another_mount_namespace(tmp_path):
    require_mount_namespace()
    inside = "mount -t tmpfs none /mnt && cp shop /mnt && exec /mnt/shop $PORT"
    shop = Shop(
        tmp_path,
        f"budget: 5s\nrun: setsid unshare -rm sh -c '{inside}' & echo $! > \"$STATE_DIR/pid\"\n"
        'pid: cat "$STATE_DIR/pid"',
    )
    shop.apply("verify-300")
    assert first_blamed(shop) == "verify_token"


def test_both_sides_running_one_installed_program_get_a_loud_warning(tmp_path):
    shop = Shop(tmp_path / "shop", f"budget: 2s\nrun: {tmp_path}/installed $PORT")
    run("make", cwd=shop.path)
    shutil.copy(shop.path / "shop", tmp_path / "installed")
    shop.apply("verify-300")
    result = profduel_json("check", cwd=shop.path, code=(0, 3))
    assert any("VERY SAME FILES" in warning for warning in result["warnings"])


def test_a_plain_command_is_the_workload(tmp_path):
    shop = Shop(tmp_path)
    shop.git("switch", "-q", "main")
    shop.write(
        "bench.c",
        '#include "src/shop.h"\n'
        'int main(void) { for (int i = 0; i < 4000; i++) verify_token("a"); }\n',
    )
    shop.write(
        ".profduel.yml", "build: cc -O2 -g -o shop bench.c src/hashing.c\nrun: ./shop\nbudget: 6s\n"
    )
    shop.commit()
    shop.git("switch", "-q", "-C", "change")
    shop.apply("verify-300")
    assert first_blamed(shop) == "verify_token"
    assert shop.result["run"]["mode"] == "command"


def test_a_sleep_fails_and_the_function_that_waits_is_named_without_root(open_path):
    shop = Shop(open_path / "shop", "budget: 8s")
    shop.apply("sleep")
    shop.result = shop.check_unprivileged(open_path)
    assert any("cannot show" in warning for warning in shop.result["warnings"])
    assert ("waiting", "place_order") in {
        (f["type"], f["function"]) for f in regressions(shop.result)
    }
    medians = {row["route"]: row for row in shop.result["series"] if row["measure"] == "median"}
    assert medians["POST /orders"]["low"] > 0.1
