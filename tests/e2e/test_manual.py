"""Keeps the manual, the man page and the completions in step with the program."""

import re
import shlex

import pytest
from examples import PAGES
from harness import PROFDUEL, SOURCE, profduel, require, run

BUILD = PROFDUEL.parent
REFERENCE = SOURCE / "docs/reference.md"


def code_blocks(page, language):
    return re.findall(rf"^ *```{language}\n(.*?)^ *```", page.read_text(), re.M | re.S)


def command_lines(page):
    indented = re.findall(r"^    (profduel .*)", page.read_text().replace("\\\n", " "), re.M)
    fenced = "".join(code_blocks(page, "(?:sh|console)")).replace("\\\n", " ")
    lines = indented + re.findall(r"^(?:\$ )?(profduel .*)", fenced, re.M)
    return [line for line in lines if "[OPTIONS]" not in line]


def test_the_reference_is_current():
    fresh = run(BUILD / "write-manual", "markdown").stdout
    assert REFERENCE.read_text() == fresh, "run: make -C build reference"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_flags_and_their_values_parse(page):
    for line in command_lines(page):
        words = shlex.split(re.split(r" (?:--|[|>&]+) ", line)[0], comments=True)[1:]
        words = ["1" if word.startswith("$") else word for word in words]
        assert "Usage: profduel" in profduel(*words, "--help").stdout, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_configs_parse(page, tmp_path):
    other_files = re.compile(r"^ *(-|on|jobs|include|services|steps|repos|apiVersion|spec)\b", re.M)
    for block in code_blocks(page, "ya?ml"):
        if not other_files.match(re.sub(r"(?m)^ *#.*\n", "", block)):
            (tmp_path / ".profduel.yml").write_text(block)
            stderr = profduel("traffic", "list", "none.har", cwd=tmp_path, code=2).stderr
            assert "none.har" in stderr, block


def test_no_two_keys_or_flags_of_a_command_share_a_name():
    for section in re.split(r"^##+ ", REFERENCE.read_text(), flags=re.M):
        names = re.findall(r"^\| `(?:-\w, )?([^` ]+)", section, re.M)
        assert len(names) == len(set(names)), section.splitlines()[0]


def test_every_flag_that_a_page_names_exists():
    known = set(re.findall(r"--[a-z-]+", REFERENCE.read_text()))
    for page in PAGES:
        for span in re.findall(
            r"`(?:profduel |check |compare |canary |record )([^`]*)`", page.read_text()
        ):
            assert set(re.findall(r"--[a-z][a-z-]+", span)) - {"--help"} <= known, (page.name, span)


def test_links_between_pages_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_to_sections_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)", page.read_text()):
            assert anchor in anchors(page.parent / (target or page.name)), (page.name, anchor)


def test_the_man_page_renders_without_warnings():
    require("man")
    done = run("man", "--warnings", "-l", BUILD / "profduel.1", env={"LC_ALL": "C.UTF-8"})
    assert done.stderr == "" and "--no-base-build" in done.stdout


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("ch", ["check"]),
        ("baseline p", ["put", "prune"]),
        ("check --policy-from c", ["candidate"]),
        ("check --bud", ["--budget"]),
    ],
)
def test_bash_completes_commands_flags_and_choices(typed, offered):
    script = """. "$0"; COMP_WORDS=(profduel "$@"); COMP_CWORD=$#
        _profduel profduel "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[*]}" """
    assert (
        run("bash", "-c", script, BUILD / "completions/profduel", *typed.split()).stdout.split()
        == offered
    )


def test_zsh_completes_in_a_real_shell():
    require("zsh")
    script = """zmodload zsh/zpty; zpty shell zsh -f -i
        zpty -w shell "fpath=(${(q)1} \\$fpath); autoload compinit; compinit -u -D"
        zpty -w -n shell $'profduel baseline pru\\t--dry-r\\t'
        zpty -r shell seen '*dry-run*'; zpty -d shell; print -r -- $seen"""
    done = run(
        "zsh", "-f", "-c", script, "zsh", BUILD / "completions", env={"TERM": "dumb"}, timeout=60
    )
    assert "prune" in done.stdout and "--dry-run" in done.stdout
