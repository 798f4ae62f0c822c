"""What real commits do to a plain command: they change nothing, or only move code."""

import pytest
from harness import Repository, profduel_json, require

pytestmark = pytest.mark.live

# `branch` is mispredicted only in the second half of its page, as real code can be at some address.
PROGRAM = r"""
#include <stdint.h>

__attribute__((aligned(4096))) void unused(void)
{
    __asm__ volatile(".skip PADDING");
}

__attribute__((noinline)) uint64_t branch(uint64_t state)
{
    uint64_t mask = (uintptr_t)branch & 2048;

    for (int i = 0; i < 10000000; i++) {
        state = state * 6364136223846793005U + 1;
        if (state >> 40 & mask)
            __asm__ volatile("nop");
    }
    return state;
}

int main(int count, char **words)
{
    return branch((uint64_t)count) == (uintptr_t)words;
}
"""


def check_padding(tmp_path, padding, config):
    repository = Repository(tmp_path)
    repository.write(".gitignore", "program\n")
    repository.write(
        ".profduel.yml",
        f"build: gcc -O2 -g -fno-toplevel-reorder -o program program.c\n{config}\n",
    )
    repository.write("program.c", PROGRAM.replace("PADDING", "64"))
    base = repository.commit("Start")
    repository.write("program.c", PROGRAM.replace("PADDING", str(padding)))
    repository.commit("Pad a function that nothing calls")
    return profduel_json("check", "--base", base, cwd=tmp_path)


def test_a_harmless_change_passes_at_the_default_resolution(tmp_path):
    result = check_padding(tmp_path, 128, "run: for i in 1 2 3 4 5 6 7 8; do ./program; done")
    assert (result["verdict"], result["resolution"]) == ("pass", 0.02)
    assert result["total"]["high"] <= 0.02


def test_code_that_is_slower_at_a_new_address_is_placement(tmp_path):
    require("valgrind")
    result = check_padding(tmp_path, 2048, "run: ./program\nbudget: 3s\nresolution: 50%")
    assert result["total"]["low"] > 0.5
    moved = [finding for finding in result["findings"] if finding["exemption"] == "placement"]
    assert "branch" in [finding["function"] for finding in moved]
    assert "-falign-functions" in moved[0]["reason"]
