"""Which changes are built, and that what runs was built from its own commit."""

import pytest
from harness import Repository, profduel, profduel_json

# It lists neither the header nor itself, and logs each file that it compiles.
MAKEFILE = """\
FLAG = 1
app: main.o other.o
\tcc -o app main.o other.o
%.o: %.c
\techo $$PROFDUEL_SIDE $< >>$$LOG; cc -DFLAG=$(FLAG) -c $<
"""
MAIN = """\
#include <stdio.h>
#include "size.h"
int main(void) { printf("size %d flag %d\\n", SIZE, FLAG); }
"""
# Each build runs its program, and the check then ends at its first start.
CONFIG = "build: make -s && echo $PROFDUEL_SIDE $(./app) >>$LOG\nrun: exit 9\n"


class Project(Repository):
    def __init__(self, folder):
        (folder / "project").mkdir()
        super().__init__(folder / "project")
        self.log = folder / "log"
        self.write("Makefile", MAKEFILE)
        self.write("main.c", MAIN)
        self.write("other.c", "int other;\n")
        self.write("size.h", "#define SIZE 1\n")
        self.write(".gitignore", "app\n*.o\n")
        self.write(".profduel.yml", CONFIG)
        self.commit()

    def build(self, *flags):
        self.log.write_text("")
        profduel("check", "--base=HEAD", *flags, cwd=self.path, env={"LOG": self.log}, code=2)
        return self.log.read_text().splitlines()


@pytest.mark.parametrize(
    ("file", "old", "new", "output"),
    [
        ("size.h", "SIZE 1", "SIZE 2", "size 2 flag 1"),
        ("Makefile", "FLAG = 1", "FLAG = 2", "size 1 flag 2"),
    ],
)
def test_a_change_that_make_cannot_see_reaches_both_builds(tmp_path, file, old, new, output):
    project = Project(tmp_path)
    project.build()
    project.replace(file, old, new)
    project.commit()
    modified = (project.path / "main.c").stat().st_mtime_ns
    assert {f"base {output}", f"candidate {output}"} <= set(project.build())
    assert (project.path / "main.c").stat().st_mtime_ns == modified


def test_an_edited_source_file_is_all_that_is_compiled_again(tmp_path):
    project = Project(tmp_path)
    project.build()
    project.write("other.c", "int another;\n")
    project.commit()
    compiled = [line for line in project.build() if line.endswith(".c")]
    assert compiled == ["candidate other.c", "base other.c"]


@pytest.mark.parametrize(
    ("pattern", "changed", "is_built"),
    [
        ("**/*.c", "main.c", True),
        ("src/**/*.h", "src/a.h", True),
        ("*.{c,h}", "src/deep/b.h", True),
        ("*.[ch]", "main.c", True),
        ("{lib,src/{x,deep}}", "src/deep/b.h", True),
        ("app/[id]", "app/[id]/page.js", True),
        ("src/*.cpp", "main.c", True),
        ("scr", "notes.txt", True),
        ("**/*.{c,h}", "notes.txt", False),
        ("src/**", "main.c", False),
    ],
)
def test_paths_match_as_in_git_and_ci(tmp_path, pattern, changed, is_built):
    project = Repository(tmp_path)
    for name in ["main.c", "src/a.h", "src/deep/b.h", "app/[id]/page.js", "notes.txt"]:
        project.write(name, "before\n")
    project.write(".profduel.yml", f"build: exit 1\nrun: 'true'\npaths: ['{pattern}']\n")
    project.commit()
    project.write(changed, "after\n")
    if is_built:
        assert "build failed" in profduel("check", "--base=HEAD", cwd=tmp_path, code=2).stderr
    else:
        assert profduel_json("check", "--base=HEAD", cwd=tmp_path)["skipped"]
