"""Reading, cleaning, filtering and converting profiles, through top, convert and compare."""

import gzip
import json
import random
import re
import resource
import zlib

import pytest
from harness import FIXTURES, PROFDUEL, profduel, profduel_json, require, run

PROFILES = FIXTURES / "profiles"
EXPECTED = json.loads((PROFILES / "expected.json").read_text())
GO_CPU = PROFILES / "go-cpu.pb.gz"


def top(*arguments, **options):
    report = profduel_json("top", *arguments, "--limit", "0", **options)
    for column in "self", "total":
        report[f"by_{column}"] = {row["name"]: row[column] for row in report["functions"]}
    return report


def top_of(text, *arguments):
    return top("-", *arguments, input=text)


def field(number, value):
    """One protocol buffers field, of a number or of bytes."""

    def varint(n):
        return bytes([n & 127 | 128]) + varint(n >> 7) if n > 127 else bytes([n])

    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def pprof(*parts, names=()):
    """A CPU profile whose functions and locations have the ids 10, 20, ..."""
    strings = [b"", b"cpu", b"nanoseconds", *names]
    head = field(1, field(1, 1) + field(2, 2)) + b"".join(field(6, text) for text in strings)
    for n in range(1, len(names) + 1):
        head += field(5, field(1, 10 * n) + field(2, 2 + n))
        head += field(4, field(1, 10 * n) + field(4, field(1, 10 * n)))
    return head + b"".join(parts)


@pytest.mark.parametrize("name", EXPECTED)
def test_values_agree_with_other_readers(name):
    for kind, want in EXPECTED[name].items():
        got = top(PROFILES / name, "--raw", "--type", kind)
        slack = want["total"] * (1e-3 if name.endswith(".heap") else 1e-9)
        assert got["unit"] == want["unit"]
        assert got["total"] == pytest.approx(want["total"], abs=slack)
        for ours, theirs in ("by_self", "self"), ("by_total", "inclusive"):
            found = {function: got[ours][function] for function in want[theirs]}
            assert found == pytest.approx(want[theirs], abs=slack)


@pytest.mark.parametrize(
    ("name", "asked", "kind", "unit", "costliest"),
    [
        ("go-cpu.pb.gz", None, "cpu", "nanoseconds", "main.mix"),
        ("go-heap.pb.gz", None, "heap", "bytes", "main.retain"),
        ("go-block.pb.gz", None, "waiting", "nanoseconds", "sync.(*Mutex).Lock"),
        ("datadog-wall.pb.gz", None, "wall", "nanoseconds", "GET /cart; v2"),
        ("node20.cpuprofile.gz", None, "cpu", "nanoseconds", "GET /cart; v2"),
        ("pyspy.speedscope.json", None, "cpu", "nanoseconds", "_iterencode_dict"),
        ("rust-legacy-header.perf.txt.gz", None, "cpu", "nanoseconds", "ledger::fib"),
        ("jdk17-profile.jfr.gz", None, "cpu", "nanoseconds", "com.example.Orders.price"),
        ("cpp-default.heap", "heap", "heap", "bytes", "[engine]"),
    ],
)
def test_the_type_is_chosen_and_names_are_cleaned(name, asked, kind, unit, costliest):
    got = top(PROFILES / name, *(["--type", asked] if asked else []))
    assert (got["type"], got["unit"], got["functions"][0]["name"]) == (kind, unit, costliest)


def test_a_family_finds_each_producers_own_type():
    jfr = PROFILES / "jdk17-profile.jfr.gz"
    assert top(jfr, "--type", "alloc")["total"] == 205699104
    assert top(jfr, "--type", "waiting")["total"] == 35323136
    assert top(PROFILES / "go-heap.pb.gz", "--type", "alloc")["total"] == 139589880
    assert "only 'samples', 'cpu'" in profduel("top", GO_CPU, "--type", "heap", code=2).stderr


def test_text_shows_the_costliest_first():
    done = profduel("top", "-", "--limit", "1", input="main;parse 3\nmain 1\n")
    assert done.stderr == ""
    assert [line.split() for line in done.stdout.splitlines() if line] == [
        ["cpu:", "4", "in", "2", "functions"],
        ["self", "total", "function"],
        ["3", "75.0%", "3", "75.0%", "parse"],
        ["1", "more;", "--limit", "0", "shows", "all"],
    ]


def test_a_garbled_name_does_not_lose_the_file():
    assert top_of("main;f 1\nmain;g\0\1 2\n")["by_total"]["main"] == 3


def test_recursion_counts_once():
    assert top_of("main;f;f;f;f;f 7\n")["by_total"] == {"main": 7, "f": 7}


def test_a_folder_is_summed_whatever_its_formats(tmp_path):
    (tmp_path / "a").write_bytes(gzip.compress(b"main;f 2\n"))
    (tmp_path / "b").write_text("@[\n    f+12\n    main+3\n]: 3\n", encoding="utf-16")
    (tmp_path / "README.md").write_text("Recorded on Monday.")
    assert top(tmp_path)["by_total"] == {"main": 5, "f": 5}


def test_what_is_not_the_program_is_dropped():
    got = top_of(
        "P63;T64;work 1\n"
        "shop;_start;__libc_start_main;work;perf_signal_handler;unwind 2\n"
        "swapper;do_idle;halt 50\n"
        "work;malloc 4\n"
    )
    assert got["by_total"] == {"work": 7, "malloc": 4, "__libc_start_main": 2}
    heap = top(PROFILES / "cpp-static-symbolized.heap")
    assert heap["total"] == top(PROFILES / "cpp-static-symbolized.heap", "--raw")["total"]
    assert not [name for name in heap["by_total"] if re.match("je_|prof_|operator new", name)]


def test_named_kernel_frames_give_way_to_a_plain_one():
    named = "main;write;sys_write_[k];copy_[k] 2\n"
    assert top_of(named)["by_self"]["copy"] == 2
    assert top_of(named + "main;[kernel] 3\n")["by_total"] == {"main": 5, "write": 2, "[kernel]": 5}


def test_a_very_deep_stack_keeps_its_leaf_end():
    got = top_of(";".join(f"f{i}" for i in range(3000)) + " 1\n")
    assert got["by_self"]["f2999"] == got["by_total"]["[truncated]"] == 1


def test_labels_filter_and_break_down():
    parts = {row["value"]: row["total"] for row in top(GO_CPU, "--by", "endpoint")["labels"]}
    assert parts == {"": 4e7, "/checkout": 139e7, "/search": 109e7}
    assert top(GO_CPU, "--where", "endpoint=/se*")["total"] == parts["/search"]
    assert "no data" in profduel("top", GO_CPU, "--where", "endpoint=/no", code=2).stderr


@pytest.mark.parametrize(
    ("flags", "total"),
    [
        (["--focus", "db.query"], 3),
        (["--focus", "query"], 3),
        (["--focus", "db.*", "--ignore", "lock"], 1),
        (["--focus", "^(render|lock)$"], 6),
        (["--ignore", "rend*", "--ignore", "lock"], 9),
    ],
)
def test_functions_filter_stacks(flags, total):
    stacks = "main;db.query 1\nmain;db.query;lock 2\nmain;render 4\nmain 8\n"
    assert top_of(stacks, *flags)["total"] == total


def test_rename_rules_join_functions():
    got = top_of("old.f 1\nnew.f 2\ng 4\n", "--rename", "old.*=new.*", "--rename", "typo=g")
    assert got["by_self"] == {"new.f": 3, "g": 4}
    assert got["warnings"] == ["no function matches the rename rule 'typo'"]


def test_pprof_with_scattered_ids_unpacked_fields_and_frames_to_drop(tmp_path):
    sample = field(2, field(1, 30) + field(1, 20) + field(1, 10) + field(2, 5))
    path = tmp_path / "profile"
    path.write_bytes(pprof(sample, field(7, 4), names=[b"main", b"sampler", b"unwind"]))
    assert top(path, "--raw")["by_self"] == {"main": 5}


@pytest.mark.parametrize("name", EXPECTED)
@pytest.mark.parametrize("ending", [".pb.gz", ".folded", ".json"])
def test_converting_keeps_the_total(name, ending, tmp_path):
    kind, want = list(EXPECTED[name].items())[-1]
    output = tmp_path / f"out{ending}"
    profduel("convert", PROFILES / name, "--type", kind, "-o", output)
    got = top(output, "--raw", *(["--type", kind] if ending == ".pb.gz" else []))
    scale = 1e9 if (want["unit"], got["unit"]) == ("seconds", "nanoseconds") else 1
    assert got["total"] == pytest.approx(want["total"] * scale, rel=1e-6)


def test_go_tool_pprof_agrees_with_what_convert_writes(tmp_path):
    require("go")
    tool = run("go", "tool", "-n", "pprof").stdout.strip()
    for name, kinds in EXPECTED.items():
        profduel("convert", PROFILES / name, "-o", tmp_path / "out.pb.gz")
        for kind in list(kinds)[-2:]:
            ours = top(tmp_path / "out.pb.gz", "--raw", "--type", kind)
            flags = ["-top", "-symbolize=none", f"-sample_index={kind}", f"-unit={ours['unit']}"]
            theirs = run(tool, *flags, tmp_path / "out.pb.gz").stdout
            assert float(re.search(r"of ([\d.]+)\D* total", theirs)[1]) == ours["total"], name


def test_convert_merges_and_filters(tmp_path):
    profduel("convert", GO_CPU, GO_CPU, "-o", tmp_path / "both")
    assert top(tmp_path / "both", "--where", "endpoint=/search")["total"] == 2 * 109e7
    flags = ["--format", "folded", "--ignore", "g"]
    assert profduel("convert", "-", *flags, input="main;_Z1fi 2\nmain;g 1\n").stdout == "main;f 2\n"


def write_side(folder, make_file):
    folder.mkdir()
    for number in range(10):
        (folder / str(number)).write_text(make_file(random.Random(f"{folder.name}{number}")))
    return folder


def test_another_sampling_rate_is_no_change(tmp_path):
    def at(hertz):
        sample = f"app 7 1.0: {10**9 // hertz} cpu-clock:\n\t1 %s (/app)\n\t2 main (/app)\n\n"
        return lambda dice: "".join(
            sample % name for name in dice.choices("abcd", [4, 3, 2, 1], k=10 * hertz)
        )

    sides = write_side(tmp_path / "fast", at(1000)), write_side(tmp_path / "slow", at(100))
    assert top(sides[0])["total"] == top(sides[1])["total"]
    result = profduel_json("compare", *sides, code=(0, 3))
    assert [f for f in result["findings"] if f["kind"] in ("regression", "improvement")] == []


def test_a_profiler_that_is_blind_to_inlining_makes_nothing_look_new(tmp_path):
    seeing = gzip.decompress((PROFILES / "cpp-dwarf-inline.perf.txt.gz").read_bytes()).decode()
    blind = re.sub(r"(?m)^\t.*\(inlined\)\n", "", seeing)
    (tmp_path / "seeing").write_text(seeing * 20)
    (tmp_path / "blind").write_text(blind * 20)
    result = profduel_json("compare", tmp_path / "blind", tmp_path / "seeing", code=(0, 3))
    assert result["findings"] == []
    assert "one side shows inlined functions" in " ".join(result["warnings"])


def test_different_programs_are_not_judged(tmp_path):
    def program(names):
        return lambda dice: "".join(f"main;{name} {dice.randint(900, 1100)}\n" for name in names)

    sides = write_side(tmp_path / "a", program("abcd")), write_side(tmp_path / "b", program("wxyz"))
    done = profduel("compare", *sides, code=(2, 3))
    assert "share few functions" in " ".join((done.stdout + done.stderr).split())


def test_a_profile_without_samples_is_no_data_and_never_a_pass(tmp_path):
    empty = tmp_path / "empty.pb"
    empty.write_bytes(pprof())
    assert "no data" in profduel("top", empty).stdout
    for sides in (empty, empty), (GO_CPU, empty), (empty, GO_CPU):
        assert "no data" in profduel("compare", *sides, code=2).stderr


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (GO_CPU.read_bytes()[:4096], "gzip stream ends early"),
        (gzip.compress(b"a;b 1\n" * 10**5)[:-20], "gzip stream ends early"),
        (GO_CPU.read_bytes()[:-8] + bytes(8), "gzip stream is corrupt at byte"),
        (GO_CPU.read_bytes() * 2, "concatenated"),
        (b"a;b 1\na;" + bytes(4096) + b"c 2\n", "line 2: a run of NUL bytes"),
        (b"PERFILE2\x68\0\0\0", "perf script -i perf.data"),
        (b"\x89PNG\r\n", "JFR, pprof, DevTools trace"),
    ],
    ids=["cut", "cut text", "checksum", "concatenated", "hole", "perf.data", "unknown"],
)
def test_a_bad_file_is_named_with_the_cause(content, words, tmp_path):
    (tmp_path / "bad.file").write_bytes(content)
    done = profduel("top", tmp_path, code=2)
    assert done.stdout == ""
    assert "bad.file" in done.stderr
    assert words in done.stderr


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))


@pytest.mark.parametrize(
    ("head", "filler", "mebibytes"),
    [
        (pprof(), field(6, bytes(2**20 - 4)), 300),
        (pprof(), field(2, field(2, 1)), 40),
        (pprof(names=[b"f"]), field(2, field(1, bytes([10]) * 60000) + field(2, 1)), 100),
        (pprof(names=[b"f"]), field(2, field(1, bytes([10]) * 70000) + field(2, 1)), 1),
        (b"a 1\n", b"x", 20),
        (b"a 1\n", b"a;b 1\n", 1000),
        (b"a 1\n" + b"f;" * 70000, b"f 1\n", 1),
        (b'{"nodes":[', b"{},", 100),
    ],
    ids=["size", "samples", "frames", "depth", "line", "lines", "folded depth", "json"],
)
def test_past_a_limit_the_file_is_refused_within_a_gibibyte(head, filler, mebibytes, tmp_path):
    member = zlib.compress(filler * (2**20 // len(filler)), wbits=31)
    for name in "a", "b":
        (tmp_path / name).write_bytes(gzip.compress(head) + member * mebibytes)
    # The address sanitizer reserves terabytes of address space.
    cap = None if b"__asan_init" in PROFDUEL.read_bytes() else cap_memory
    assert "limit of" in profduel("top", tmp_path, code=2, preexec_fn=cap).stderr
