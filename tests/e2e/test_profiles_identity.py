"""Idle time, marker frames, and functions whose names change though their code does not."""

import random

import pytest
from harness import FIXTURES, profduel_json

REST = {f"main;serve;work{i}": 3000 + 100 * i for i in range(12)}
DOTNET_ROOT = "Process64 shop (4242) Args: ;(Non-Activities);Threads;Thread (11)"


def own_costs(*arguments, **options):
    report = profduel_json("top", *arguments, "--limit", "0", **options)
    return {row["name"]: row["self"] for row in report["functions"] if row["total"]}


def compare(folder, before, after):
    for seed, (side, stacks) in enumerate([("a", before), ("b", after)]):
        noise = random.Random(seed)
        (folder / side).mkdir()
        for i in range(10):
            lines = (f"{s} {round(noise.gauss(n, n**0.5))}\n" for s, n in (REST | stacks).items())
            (folder / side / f"{i}.folded").write_text("".join(lines))
    return profduel_json("compare", folder / "a", folder / "b", "--design", "paired", code=None)


def regressions(result):
    return [
        f["function"] for f in result["findings"] if f["kind"] == "regression" and f["function"]
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("./app.js:f:1 3\n:(idle):0 9\nIdle 9\n", {"f": 3}),
        ("swapper;[unknown] 9\nmain;Idle 3\n", {"main": 0, "Idle": 3}),
        ("f;__restore_rt;perf_signal_handler;unwind 3\n", {"f": 3}),
        (
            "swapper 0 1.5: 9 cycles:\n\t1 [unknown] (x)\n\na 7 1.6: 3 cycles:\n\t1 f (x)\n",
            {"f": 3},
        ),
        (
            "a 7 1.5: 5 cpu_atom/cycles/:\n\t1 f (x)\na 7 1.6: 9 cpu_core/cycles/:\n\t1 g (x)\n",
            {"f": 5, "g": 9},
        ),
        (
            f"{DOTNET_ROOT};Shop!Cart.Tax(int32);CPU_TIME 3\n"
            f"{DOTNET_ROOT};Shop!Cart.Tax(int32);UNMANAGED_CODE_TIME 2\n"
            f"{DOTNET_ROOT};CoreLib!System.Threading.Monitor.Wait(int32);UNMANAGED_CODE_TIME 9\n",
            {"Shop!Cart.Tax": 5},
        ),
    ],
)
def test_idle_time_and_markers_are_not_the_programs(text, expected):
    assert own_costs("-", input=text) == expected


def test_a_sleeping_thread_has_wall_time_but_no_cpu():
    path = FIXTURES / "profiles/wall-sleeping.jfr"
    assert sum(own_costs(path).values()) == 200e6
    assert sum(own_costs(path, "--type", "wall").values()) == 1000e6


def package(name, slower=None):
    return {
        f"main;{name}.Json.write;{name}.Json.m{i}": 400 * (9 if i == slower else 1)
        for i in range(30)
    }


def test_a_renamed_package_passes(tmp_path):
    result = compare(tmp_path, package("com.old"), package("org.neu"))
    assert result["verdict"] == "pass"
    assert any("31 functions moved from 'com.old' to 'org.neu'" in w for w in result["warnings"])


def test_a_rise_in_a_renamed_package_fails(tmp_path):
    result = compare(tmp_path, package("com.old"), package("org.neu", slower=7))
    assert regressions(result) == ["org.neu.Json.m7"]


@pytest.mark.parametrize(
    "name", ["main.run.func{}", "shop.Api.lambda$run${}", "run()::{{lambda()#{}}}::operator()"]
)
@pytest.mark.parametrize(
    ("before", "after", "slower"),
    [
        ({1: 9000, 2: 1500}, {2: 9000, 3: 1500}, None),
        ({1: 500, 2: 9000, 3: 1500}, {1: 9000, 2: 1500}, None),
        ({1: 9000, 2: 1500}, {2: 9000, 3: 4500}, 3),
        ({1: 9000, 2: 1500}, {1: 9000, 2: 4500, 3: 30}, 2),
    ],
    ids=["added", "removed", "added and slower", "only slower"],
)
def test_renumbered_closures_are_compared_with_themselves(tmp_path, name, before, after, slower):
    sides = [
        {f"main;{name.format(n)}": cost for n, cost in side.items()} for side in (before, after)
    ]
    result = compare(tmp_path, *sides)
    assert regressions(result) == ([name.format(slower)] if slower else [])
    assert result["verdict"] == ("regression" if slower else "pass")
