"""Exact counts of instructions: callgrind's files, `record --type instructions`, and `check`."""

import pytest
from harness import profduel, require, run
from recordings import PROGRAMS, compile_c, record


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
