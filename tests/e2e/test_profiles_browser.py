"""DevTools traces, and the profiles of Firefox and samply."""

import json
import shutil

import pytest
from harness import FIXTURES, profduel, profduel_json

PROFILES = FIXTURES / "profiles"
PRICE, TAX, MAIN = 0x1139, 0x115C, 0x117F  # where the functions of samply.json.gz start
SCRIPT = "http://localhost:8000/app.js"
META = {"interval": 1, "stackwalk": 1, "categories": [{"name": "Idle"}, {"name": "JavaScript"}]}
CPU_META = META | {"sampleUnits": {"threadCPUDelta": "µs"}}

# In each of these, run calls work, which has two samples, and poll, which sleeps through one.
GECKO_THREAD = {
    "name": "GeckoMain",
    "stringTable": [f"run ({SCRIPT}:3:14)[7]", f"work ({SCRIPT}:9:14)", "poll (in libc.so.6) + 12"],
    "frameTable": {"schema": {"location": 0, "category": 1}, "data": [[0, 1], [1], [2, 0]]},
    "stackTable": {"schema": {"prefix": 0, "frame": 1}, "data": [[None, 0], [0, 1], [0, 2]]},
    "samples": {"schema": {"stack": 0}, "data": [[1], [1], [2], [None]]},
}
TABLES = {
    "stringArray": ["run", "work", "poll", SCRIPT],
    "frameTable": {"func": [0, 1, 2], "category": [1, None, 0]},
}
SAMPLES = {"stack": [1, 2], "weight": [2, 1], "threadCPUDelta": [2000, 0]}
FUNCTIONS = {"name": [0, 1, 2], "lineNumber": [3, 9, None]}
LAYOUTS = {
    "gecko": {
        "meta": META,
        "threads": [],
        "processes": [{"meta": META, "threads": [GECKO_THREAD]}],
    },
    "tables in each thread": {
        "meta": META,
        "threads": [
            TABLES
            | {
                "samples": SAMPLES,
                "funcTable": FUNCTIONS | {"fileName": [3, 3, None]},
                "stackTable": {"frame": [0, 1, 2], "prefix": [None, 0, 0]},
            }
        ],
    },
    "shared tables and CPU deltas": {
        "meta": CPU_META,
        "shared": TABLES
        | {
            "sources": {"filename": [3]},
            "funcTable": FUNCTIONS | {"source": [0, 0, None]},
            "stackTable": {"frame": [0, 1, 2], "prefixOffset": [0, 1, 2]},
        },
        "threads": [{"samples": SAMPLES}],
    },
}


def top(*arguments, **options):
    report = profduel_json("top", *arguments, "--limit", "0", **options)
    return {row["name"]: row for row in report["functions"]}, report


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_firefox_layout_gives_cpu_without_the_sleep(layout):
    text = json.dumps(LAYOUTS[layout])
    rows, _ = top("-", input=text)
    assert {name: row["total"] for name, row in rows.items()} == {"run": 2e6, "work": 2e6}
    assert [(rows[name]["file"], rows[name]["line"]) for name in ("run", "work")] == [
        (SCRIPT, 3),
        (SCRIPT, 9),
    ]
    assert top("-", "--raw", "--type", "samples", input=text)[0]["poll"]["self"] == 1


def test_samply_without_names_says_how_to_get_them():
    rows, report = top(PROFILES / "samply.json.gz", "--type", "samples")
    assert rows["[spin]"]["self"] == 51
    assert "presymbolicate" in report["warnings"][0]


def test_samply_takes_names_from_the_file_beside_it(tmp_path):
    shutil.copy(PROFILES / "samply.json.gz", tmp_path)
    known = [[address, int(address >= TAX)] for address in range(PRICE, MAIN)]
    table = [{"rva": PRICE, "symbol": 0}, {"rva": TAX, "symbol": 1}]
    library = {"debug_name": "spin", "symbol_table": table, "known_addresses": known}
    symbols = {"string_table": ["price", "tax"], "data": [library]}
    (tmp_path / "samply.json.syms.json").write_text(json.dumps(symbols))
    rows, report = top(tmp_path, "--type", "samples")
    # As `perf report` counts the same recording.
    assert (rows["price"]["self"], rows["tax"]["self"]) == (43, 8)
    assert report["warnings"] == []


def test_a_thread_that_two_profilers_sampled_counts_once():
    rows, _ = top(PROFILES / "node20-trace.json.gz", "--raw", "--type", "samples")
    assert (rows["fib"]["self"], rows["encode"]["self"]) == (182, 136)


def test_a_trace_joins_chunks_by_process_and_survives_a_lost_one():
    def chunk(pid, nodes, samples):
        nodes = [
            {"id": i, "parent": up, "callFrame": {"functionName": name}} for i, up, name in nodes
        ]
        data = {"cpuProfile": {"nodes": nodes, "samples": samples}}
        return {"name": "ProfileChunk", "ph": "P", "pid": pid, "id": "0x1", "args": {"data": data}}

    events = [
        {"name": "Paint", "ph": "X", "args": {"text": 'a "} ] \\'}},
        chunk(1, [(1, None, "run")], [1]),
        chunk(2, [(1, None, "other")], [1]),
        chunk(1, [(2, 1, "work"), (4, 3, "orphan")], [2, 2, 4]),
    ]
    rows, report = top(
        "-", input=json.dumps({"metadata": {"a": ["traceEvents"]}, "traceEvents": events})
    )
    totals = {name: row["total"] for name, row in rows.items()}
    assert totals == {"run": 3, "work": 2, "other": 1, "orphan": 1, "[truncated]": 1}
    assert "lost" in report["warnings"][0]


@pytest.mark.parametrize(
    ("start", "words"),
    [
        (b"Nettrace\x14\0\0\0!FastSerialization.1", "dotnet-trace convert"),
        (bytes(8) + b"\3" + bytes(31), "gperftools"),
        (b"memray\0\x0b\0\0\0", "Memray"),
    ],
)
def test_a_binary_format_without_a_reader_is_named(tmp_path, start, words):
    (tmp_path / "profile").write_bytes(start)
    assert words in profduel("top", tmp_path / "profile", code=2).stderr


def test_a_stack_may_start_like_such_a_format():
    assert top("-", input="memray;run 3\n")[1]["total"] == 3
