"""Builds the programs of fixtures/record, records them, and reads the stacks back."""

import functools
import re
import subprocess
from dataclasses import dataclass

from harness import FIXTURES, PROFDUEL, cannot_run, profduel, profduel_json, run

PROGRAMS = FIXTURES / "record"
STACKS_THROUGH_OTHER_CODE = [
    ("libc", "^main;through_libc;.*;compare"),
    ("vdso", "^main;in_vdso;clock_gettime;"),
    ("signal", "^main;in_handler;.*;on_signal;leaf"),
    ("plugin", "^main;plugin;plugin_work"),
]


def compile_c(output, *flags, source="workloads.c", compiler="cc"):
    run(compiler, "-O2", "-g", "-D_GNU_SOURCE", "-pthread", PROGRAMS / source, *flags, "-o", output)
    return output


def line_of(source, words):
    lines = (PROGRAMS / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if words in line)


@functools.cache
def has_perf():
    command = [PROFDUEL, "record", "--sampler=perf", "-o", "/dev/null", "--", "true"]
    return b"perf_event_open" not in subprocess.run(command, capture_output=True).stderr


@functools.cache
def ebpf_refusal():
    """Asks for allocations, since for CPU another sampler would take over."""
    flags = ["--sampler=ebpf", "--type=alloc", "-o", "/dev/null"]
    said = profduel("record", *flags, "--", "true", code=2).stderr
    return "" if "only in a process that is running" in said else said.splitlines()[0]


def require_sampler(sampler):
    if sampler == "ebpf" and ebpf_refusal():
        cannot_run(ebpf_refusal())
    if sampler == "perf" and not has_perf():
        cannot_run("perf_event_open is forbidden here")


@dataclass
class Recording:
    path: object
    messages: str

    @functools.cached_property
    def stacks(self):
        """From "root;...;leaf" to nanoseconds."""
        lines = profduel("convert", self.path, "--clean", "--format=folded").stdout.splitlines()
        return {stack: float(value) for stack, value in (line.rsplit(" ", 1) for line in lines)}

    @property
    def total(self):
        return profduel_json("top", self.path)["total"]

    def time(self, pattern):
        return sum(value for stack, value in self.stacks.items() if re.search(pattern, stack))

    def share(self, pattern, of=r"^(?!\[kernel\]$)"):
        """By default, of the time that has a stack."""
        return self.time(pattern) / self.time(of)


def record(folder, *arguments, through=(), program=PROFDUEL, **options):
    path = folder / "profile.pb.gz"
    done = run(*through, program, "record", "-o", path, *arguments, cwd=folder, **options)
    return Recording(path, done.stdout + done.stderr)
