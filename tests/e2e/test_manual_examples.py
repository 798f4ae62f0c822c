"""Runs each shell and config example of the manual, unless `<!-- not run: WHY -->` is above it."""

import os
import re

import pytest
from examples import TUTORIAL, Stage, answer_as_a_service_with_a_login, find_examples, furnish
from harness import PROFDUEL, SOURCE, free_port, profduel, profduel_json, require, run
from shop import Shop

# The same text on two pages runs once.
EXAMPLES = {re.sub(r" *#.*", "", e.text): e for e in find_examples() if e.runs}.values()
ANY_VERDICT = (0, 1, 3)
SHORTER = {
    r" --(duration|every) \w+": "",
    r"profduel (check(?! --from)|backtest)": r"\g<0> --budget 1s",
    r"profduel record": r"\g<0> --duration 1s",
    r"profduel canary": r"\g<0> --duration 2s --window 1s",
    r"profduel baseline collect": r"\g<0> --windows 1 --window 1s",
    r"(profduel traffic capture .*--limit) \d+": r"\1 5",
}
SECRETS = {
    "SHOP_TOKEN": "a-token-of-the-shop",
    "SHOP_PASSWORD": "a-password-of-the-shop",
    "GRAFANA_CLOUD_TOKEN": "a-token-of-the-store",
}


def each(examples):
    return pytest.mark.parametrize("example", list(examples), ids=lambda example: example.place)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return furnish(Shop(tmp_path_factory.mktemp("manual") / "shop"))


@pytest.fixture
def stage(shop, tmp_path):
    with Stage(shop, tmp_path) as stage:
        yield stage


@each(e for e in EXAMPLES if not e.is_config)
def test_commands_run(stage, example):
    path = f"{PROFDUEL.parent}:{os.environ['PATH']}"
    for line in example.text.splitlines():
        command = stage.make_real(line)
        for usual, shorter in SHORTER.items():
            command = re.sub(usual, shorter, command)
        code = ANY_VERDICT if re.match("profduel (check|compare|canary)", line) else 0
        run(
            "bash",
            "-o",
            "pipefail",
            "-c",
            command,
            cwd=stage.shop.path,
            env={"PATH": path},
            code=code,
        )


def use_to_replay(stage, project):
    url = stage.serve(answer_as_a_service_with_a_login)
    replay = ["traffic", "replay", "--url", url, "--requests", 3, "--speed", 1000]
    assert profduel_json(*replay, cwd=project.path, env=SECRETS)["answered"] == 3


def use_to_reach_a_store(stage, project):
    profduel("baseline", "list", cwd=project.path, env=SECRETS)


def use_to_check(stage, project):
    check = ["check", "--base", "HEAD", "--budget", "1s"]
    assert profduel_json(*check, cwd=project.path, code=ANY_VERDICT)["run"]["rounds"] > 0


@each(e for e in EXAMPLES if e.is_config)
def test_configs_work(stage, example):
    project = stage.project_for(example.text)
    project.configure(stage.make_real(example.text))
    is_plain_command = "run:" in example.text and "$PORT" not in example.text
    if "load:" in example.text or (is_plain_command and project is stage.shop):
        project.configure("traffic:")
    project.commit()
    uses = {"traffic.md": use_to_replay, "baselines.md": use_to_reach_a_store}
    uses.get(example.page, use_to_check)(stage, project)


@pytest.mark.live
def test_the_tutorial_ends_in_a_comment_that_names_the_function(tmp_path):
    require("curl")
    script = "trap 'kill $(jobs -p) 2>/dev/null || true' EXIT\n"
    for block in (e for e in find_examples() if e.page == TUTORIAL):
        script += (
            f"cat >.profduel.yml <<'END'\n{block.text}END\n" if block.is_config else block.text
        )
    ports = {"8080": str(free_port()), "8081": str(free_port())}
    script = re.sub("808[01]", lambda port: ports[port[0]], script)
    env = {"PATH": f"{PROFDUEL.parent}:{os.environ['PATH']}", "HOME": tmp_path}
    stdout = run("bash", "-e", "-c", script, cwd=SOURCE, env=env, timeout=300).stdout
    comment = stdout.partition("exit code 1\n")[2]
    assert "run_report" in comment.partition("\n")[0], stdout
    assert "Profduel-Accept: run_report" in comment
