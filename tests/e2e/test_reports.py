"""Each format, read back by a real parser of that format."""

import json
import os
import pty
import re
import subprocess
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from harness import PROFDUEL, environment, profduel, profduel_json, require, run
from reports import (
    BLOB_URL,
    FORMATS,
    FROZEN,
    HOSTILE,
    busy_result,
    check_against_schema,
    frozen,
    in_ci,
    render,
    with_text,
)
from shop import Shop

SVG = "{http://www.w3.org/2000/svg}"


class Page(HTMLParser):
    """A page's elements and links, and its text outside code, where forges look for mentions."""

    def __init__(self, html):
        super().__init__()
        self.elements, self.links, self.prose, self.in_code = [], [], "", False
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, sorted(name for name, _ in attrs)))
        self.links += [value for name, value in attrs if name in ("href", "src")]
        self.in_code |= tag == "code"

    def handle_endtag(self, tag):
        self.in_code &= tag != "code"

    def handle_data(self, data):
        self.prose += " " if self.in_code else data

    def structure(self):
        return [element for element in self.elements if element[0] != "code"]


def as_github_shows(markdown):
    require("cmark-gfm")
    extensions = ["-e", "table", "-e", "autolink", "-e", "strikethrough"]
    return Page(run("cmark-gfm", "--unsafe", *extensions, input=markdown).stdout)


def compared(folder, rise, *flags, function="work", code):
    """A real result, from eight rounds of 100,000 samples to which `function` adds `rise`."""
    for side, stack in ("base", ""), ("candidate", f"main;{function} {rise}\n"):
        (folder / side).mkdir(exist_ok=True)
        for n in range(8):
            stacks = f"{stack}main;work {10000 + n * 7}\nmain;rest {90000 + n * 11}\n"
            (folder / side / f"{n}.folded").write_text(stacks)
    sides = folder / "base", folder / "candidate"
    return profduel_json("compare", *sides, "--design", "paired", *flags, code=code)


def test_the_comment_leads_with_verdict_and_cost_and_ends_with_what_to_do():
    result = in_ci(frozen())
    finding = result["findings"][0]
    lines = render(result, "markdown").splitlines()
    claim = rf"`{finding['function']}` costs \d+% more CPU per request: about .* production"
    assert re.match(rf"### ❌ Regression in `shop`: {claim}", lines[0])
    assert f"({BLOB_URL}/{finding['file']}#L{finding['line']})" in "\n".join(lines)
    assert any(re.match(rf"\+ +{finding['line']} +[\d.]+ .s ► ", line) for line in lines)
    assert any(f"`{result['repeat']}`" in line for line in lines[-8:])
    assert lines[-1].startswith("- `Profduel-Accept: ")


@pytest.mark.parametrize("format", ["markdown", "text"])
def test_a_pass_is_two_lines(tmp_path, format):
    verdict, sensitivity = render(compared(tmp_path, 0, code=0), format).splitlines()
    assert "Pass" in verdict
    assert "smallest overall rise" in sensitivity


def test_results_match_the_schema(tmp_path):
    check_against_schema(frozen())
    check_against_schema(compared(tmp_path, 5000, code=1))


@pytest.mark.parametrize("function", ["work", "a new function"])
def test_the_printed_trailer_accepts_the_cost(tmp_path, function):
    report = render(compared(tmp_path, 5000, function=function, code=1), "text")
    trailer = report.splitlines()[-1].split("Profduel-Accept: ")[1]
    result = compared(tmp_path, 5000, "--accept", trailer, function=function, code=0)
    assert [(f["kind"], f["function"]) for f in result["findings"]] == [("accepted", function)]


def test_a_live_check_annotates_the_planted_lines(tmp_path):
    shop = Shop(tmp_path)
    commit = shop.apply("query-in-loop")
    result = profduel_json("check", "--base", "main", "--budget", "30s", cwd=shop.path, code=1)
    check_against_schema(result)
    hunk = result["findings"][0]["hunks"][0]
    costliest = max(hunk["lines"], key=lambda line: line["after"] or 0)
    assert (hunk["file"], hunk["commit"]["id"]) == ("src/report.c", commit)
    assert "lowest" in costliest["text"]
    assert costliest["new"] == result["findings"][0]["line"]


def test_a_huge_report_loses_rows_and_keeps_its_start_and_end():
    result = busy_result()
    result["findings"] += [result["findings"][0] | {"function": f"f{n}"} for n in range(200)]
    whole = render(result, "markdown")
    short = render(result, "markdown", "--size-limit", "65000")
    *kept, note = short.splitlines()
    assert len(whole) > 100_000
    assert 60_000 < len(short.encode()) <= 65_000
    assert set(kept) <= set(whole.splitlines())
    assert kept[0] == whole.splitlines()[0]
    assert "Profduel-Accept" in kept[-2]
    assert "more rows" in note


@pytest.mark.parametrize("text", HOSTILE, ids=range(len(HOSTILE)))
def test_hostile_text_stays_text(text):
    harmless = in_ci(with_text(busy_result(), "harmless"))
    hostile = in_ci(with_text(busy_result(), text))
    reports = {format: render(hostile, format, "--width", "40") for format in FORMATS}

    for format, report in reports.items():
        assert not re.search(r"^\s*::|##\[|[\x00-\x09\x0b-\x1f\x80-\x9f\u202e]", report, re.M), (
            format
        )
    assert not re.search(r"^\s*/", reports["markdown"], re.M)
    comment = as_github_shows(reports["markdown"])
    assert comment.structure() == as_github_shows(render(harmless, "markdown")).structure()
    assert not re.search(r"[@#~]|[!%]\d|GH-|:smile|www\.", comment.prose)
    assert all(link.startswith("https://forge.example/") for link in comment.links)
    assert Page(reports["html"]).elements == Page(render(harmless, "html")).elements
    picture = {e.tag.removeprefix(SVG) for e in ElementTree.fromstring(reports["svg"]).iter()}
    assert picture == {"svg", "style", "g", "title", "rect", "text"}
    assert len(ElementTree.fromstring(reports["junit"])[0]) == len(hostile["findings"]) + 1
    assert json.loads(reports["json"]) == hostile


@pytest.mark.parametrize("url", ["javascript:alert(1)", "data:text/html,x", "//example.com"])
def test_links_must_be_http(url):
    result = frozen() | {"forge": {"blob_url": url, "run_url": url}}
    assert Page(render(result, "html")).links == []
    assert as_github_shows(render(result, "markdown")).links == []


@pytest.mark.parametrize("format", ["text", "markdown", "json", "html", "junit"])
def test_secrets_stay_out(format):
    result = frozen() | {"warnings": ["https://me:hunter22@example.com refused token-0123456789"]}
    env = {"GITHUB_TOKEN": "token-0123456789"}
    report = profduel("report", "-", "--format", format, input=json.dumps(result), env=env).stdout
    assert "https://***@example.com" in report
    assert "token-0123" not in report


def test_text_fits_the_width():
    report = render(busy_result(), "text", "--width", "70")
    assert max(map(len, report.splitlines())) <= 70
    assert max(map(len, render(busy_result(), "text").splitlines())) > 70


@pytest.mark.parametrize(
    "flags, env, colored",
    [([], {}, True), ([], {"NO_COLOR": "1"}, False), (["--color=always"], {"NO_COLOR": "1"}, True)],
)
def test_colour_on_a_terminal(flags, env, colored):
    screen, terminal = pty.openpty()
    env = environment(**{"TERM": "xterm", "NO_COLOR": ""} | env)
    with subprocess.Popen(
        [PROFDUEL, "report", FROZEN, *flags], stdout=terminal, env=env
    ) as process:
        start = os.read(screen, 100)
        process.kill()
    os.close(screen)
    os.close(terminal)
    assert start.startswith(b"\x1b[") == colored


def test_junit_fails_regressions_and_skips_suspects():
    result = busy_result()
    suite = ElementTree.fromstring(render(result, "junit"))[0]
    regressions = sum(finding["kind"] == "regression" for finding in result["findings"])
    assert len(suite.findall("*/failure")) == int(suite.get("failures")) == regressions + 1
    assert len(suite.findall("*/skipped")) == int(suite.get("skipped")) == 1
    assert len({case.get("name") for case in suite}) == int(suite.get("tests"))
    assert "<failure" not in render(result | {"warn_only": True}, "junit")


def test_code_quality_keeps_its_fingerprints_when_numbers_change():
    result = frozen()
    finding = result["findings"][0]
    first = json.loads(render(result, "codequality"))[0]
    assert first["location"] == {"path": finding["file"], "lines": {"begin": finding["line"]}}
    assert first["severity"] == "major"
    finding |= {"change": 9, "line": 1}
    again = json.loads(render(result, "codequality"))[0]
    assert again["fingerprint"] == first["fingerprint"]
    assert again["description"] != first["description"]


def test_sarif_pins_a_finding_without_a_file_to_the_config():
    result = frozen()
    result["findings"] = [{"kind": "regression", "route": "GET /[a](b)", "type": "latency"}]
    (problem,) = json.loads(render(result, "sarif"))["runs"][0]["results"]
    assert problem["level"] == "error"
    assert problem["message"]["text"].startswith(r"GET /\[a\](b)")
    assert problem["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == ".profduel.yml"


def test_the_picture_colours_only_what_is_significant():
    result = frozen()
    significant = {finding["function"] for finding in result["findings"]} | {
        function["function"]
        for function in result["functions"]
        if function["self"]["significant"] or function["inclusive"]["significant"]
    }
    frames = ElementTree.fromstring(render(result, "svg")).findall(f"{SVG}g[{SVG}title]")
    coloured = {g[0].text.rsplit(": ", 1)[0] for g in frames if "same" not in g.get("class")}
    assert result["findings"][0]["function"] in coloured
    assert coloured <= significant


def test_out_writes_every_format_and_can_be_read_back(tmp_path):
    shown = profduel("report", FROZEN, "--out", tmp_path / "out").stdout
    assert len(list((tmp_path / "out").iterdir())) == len(FORMATS)
    assert profduel("report", tmp_path / "out").stdout == shown


def test_an_unknown_format_lists_the_known_ones():
    stderr = profduel("report", FROZEN, "--format", "pdf", code=2).stderr
    assert all(format in stderr for format in FORMATS)


def test_a_cut_result_is_an_error():
    done = profduel("report", "-", input=FROZEN.read_text()[:500], code=2)
    assert "not valid JSON" in done.stderr
    assert done.stdout == ""
