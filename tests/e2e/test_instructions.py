"""Exact counts of instructions: callgrind's files, `record --type instructions`, and `check`."""

import json
import os
import shutil
from pathlib import Path

import pytest
from harness import Repository, profduel, require, run
from recordings import PROGRAMS, compile_c, record
from shop import Shop, regressions


def stacks_of(text):
    folded = profduel("convert", "-", "--format=folded", input=text).stdout
    return {stack: int(n) for stack, n in (line.rsplit(" ", 1) for line in folded.splitlines())}


def calls(*pairs):
    return "".join(f"cfn={name}\ncalls=1 0\n1 {cost}\n" for name, cost in pairs)


@pytest.mark.parametrize(
    ("body", "stacks"),
    [
        pytest.param(
            f"fn=main\n1 5\n{calls(('a', 30), ('b', 10))}fn=a\n{calls(('leaf', 30))}"
            f"fn=b\n{calls(('leaf', 10))}fn=leaf\n1 40\n",
            {"main": 5, "main;a;leaf": 30, "main;b;leaf": 10},
            id="a cost is shared among callers",
        ),
        pytest.param(
            f"fn=main\n{calls(('a', 9))}fn=a\n1 4\n{calls(('b', 7), ('a', 2))}"
            f"fn=b\n1 5\n{calls(('a', 3))}",
            {"main;a": 4, "main;a;b": 5},
            id="recursion is folded",
        ),
        pytest.param(
            f"fn=a\n1 4\n{calls(('b', 7))}fn=b\n1 5\n{calls(('a', 3))}",
            {"a": 4, "a;b": 5},
            id="a cycle without a root",
        ),
        pytest.param(
            "fn=(1) main\ncfn=(2) read@@GLIBC_2.2.5'main\ncalls=1 0\n1 3\nfn=(2)\n+1 3\n",
            {"main;read": 3},
            id="abbreviations, callers and versions",
        ),
    ],
)
def test_a_call_graph_becomes_stacks(body, stacks):
    assert stacks_of(f"events: Ir\n{body}") == stacks


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("creator: callgrind-3.19.0\nevents: Ir\nfn=a\n1 2\n", "cut short"),
        ("events: Ir\nfn=a\ncfn=b\ncalls=1 0\n", "middle of a call"),
        ("events: Ir\nfn=(3)\n1 2\n", "never defined"),
        ("events: Ir\nfn=a\n1 2 3\n", "line 3"),
        ("events: Ir\nfn=a\n1 2\nevents: Dr\n", "other events"),
    ],
)
def test_a_bad_file_is_explained(text, words):
    assert words in profduel("top", "-", input=text, code=2).stderr


def test_counts_are_exact_and_have_the_samplers_stacks(tmp_path):
    require("valgrind")
    program = compile_c(tmp_path / "counted", source="counted.c")

    def count():
        recording = record(tmp_path, "--type=instructions", "--", program, 100)
        callers = "heavy", "light", "in_child"
        return [recording.stacks[f"main;{caller};shared;leaf;stir"] for caller in callers], (
            recording.time("stir")
        )

    (heavy, light, in_child), total = first = count()
    assert (heavy / light, in_child / light) == pytest.approx((3, 0.8), rel=1e-3)
    assert total == heavy + light + in_child
    assert count() == first


def test_go_is_counted(tmp_path):
    require("valgrind", "go")
    source = tmp_path / "sums.go"
    source.write_text((PROGRAMS / "sums.go").read_text().replace("i < 10000", "i < 300"))
    run("go", "build", "-o", tmp_path / "sums", source)
    recording = record(tmp_path, "--type=instructions", "--", "./sums")
    assert recording.share("main.main;main.caller;main.inlined;main.leaf", of="main.main") > 0.95


def test_a_missing_valgrind_gets_the_command_that_installs_it(tmp_path):
    flags = ["--type=instructions", "--", "/bin/true"]
    recording = record(tmp_path, *flags, env={"PATH": tmp_path}, code=2)
    assert "apt-get install valgrind" in recording.messages


def check(repository, *flags, code, **options):
    done = profduel("check", "--format=json", *flags, cwd=repository.path, code=code, **options)
    return json.loads(done.stdout)


def blamed(result):
    return [(finding["type"], finding["function"]) for finding in regressions(result)]


def without_valgrind(folder):
    """An environment whose PATH has only what a build needs."""
    folder.mkdir()
    for program in {"git", "cc", "as", "ld", "cat", "sh", "make"}:
        (folder / program).symlink_to(shutil.which(program))
    return {"PATH": folder}


def test_a_service_is_judged_by_its_requests_alone(tmp_path):
    require("valgrind")
    shop = Shop(tmp_path / "shop", "measure: [instructions]\nbudget: 2s")
    shop.apply("verify-10")
    result = check(shop, "--out", tmp_path / "out", code=1)
    assert blamed(result) == [("instructions", "verify_token")]
    assert result["run"]["rounds"] == 2
    stacks = profduel("convert", tmp_path / "out/instructions/base", "--format=folded").stdout
    assert "verify_token" in stacks and "dl_main" not in stacks


def test_the_lack_of_valgrind_is_found_before_any_build(tmp_path):
    shop = Shop(tmp_path / "shop", "measure: [cpu, instructions]\nbuild: exit 9")
    shop.apply("verify-10")
    done = profduel("check", cwd=shop.path, env=without_valgrind(tmp_path / "bin"), code=2)
    assert "apt-get install valgrind" in done.stderr


@pytest.fixture
def moved_and_busier(tmp_path):
    """No function that runs is edited, but all lie elsewhere, and a data file triples the work."""
    path = tmp_path / "tool"
    path.mkdir()
    tool = Repository(path)
    source = (PROGRAMS / "counted.c").read_text()
    tool.write("counted.c", source)
    tool.write("first.c", "int unused(int n) { return n; }\n")
    tool.write("rounds.txt", "400")
    tool.write(
        ".profduel.yml",
        "build: cc -O2 -g first.c counted.c -o tool\nrun: ./tool $(cat rounds.txt)\nbudget: 3s\n",
    )
    tool.commit("Add the tool")
    tool.git("switch", "-q", "-c", "change")
    tool.write("first.c", "int unused(int n) { return n / 7 + n / 9 + n / 11 + n / 13; }\n")
    tool.write("rounds.txt", "1200")
    tool.commit("Do more")
    return tool


@pytest.mark.live
def test_counts_are_the_second_witness_and_the_recording_keeps_them(tmp_path, moved_and_busier):
    require("valgrind")
    out = tmp_path / "out"
    result = check(moved_and_busier, "--out", out, code=1)
    assert [len(os.listdir(out / "counts" / side)) for side in ("base", "candidate")] == [1, 1]
    assert not any("Valgrind" in warning for warning in result["warnings"])
    leaf = json.loads((out / "machine-code.json").read_text())["functions"]["leaf"]
    (base,), (candidate,) = leaf["base"], leaf["candidate"]
    assert base["digest"] == candidate["digest"] and base["address"] != candidate["address"]

    shutil.rmtree(moved_and_busier.path)
    again = profduel("check", "--from", out, "--format=json", cwd=tmp_path, code=1)
    assert blamed(json.loads(again.stdout)) == blamed(result)


@pytest.mark.live
def test_without_valgrind_the_report_says_what_would_settle_it(tmp_path, moved_and_busier):
    result = check(moved_and_busier, env=without_valgrind(tmp_path / "bin"), code=(1, 3))
    assert any("would have settled" in warning for warning in result["warnings"])


def test_one_pair_passes_code_that_only_moved(moved_and_busier):
    require("valgrind")
    config = (moved_and_busier.path / ".profduel.yml").read_text()
    moved_and_busier.write(".profduel.yml", f"{config}measure: [instructions]\n")
    moved_and_busier.write("rounds.txt", "400")
    result = check(moved_and_busier, "--policy-from=candidate", code=0)
    assert result["run"]["rounds"] == 1
    assert abs(result["total"]["change"]) < 1e-3


def test_counting_first_fails_a_command_without_timing_it(tmp_path, moved_and_busier):
    require("valgrind")
    flags = ["--counts-first", "--budget=60s", "--out", tmp_path / "out"]
    result = check(moved_and_busier, *flags, code=1)
    assert {kind for kind, _ in blamed(result)} == {"instructions"}
    assert not Path(tmp_path, "out", "cpu").exists()
