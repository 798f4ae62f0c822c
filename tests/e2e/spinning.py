"""A repository with a plain command, whose one function takes as long as a test wants."""

from harness import Repository

PROGRAM = """\
__attribute__((noinline)) static unsigned long spin(unsigned long value)
{
    for (long i = 0; i < %s; i++)
        value = value * value + 1;
    return value;
}

int main(int count, char **words)
{
    return spin(count) == 3;
}
"""
CONFIG = "build: cc -g -O1 -o spin spin.c\nrun: ./spin\nbudget: 2s\nresolution: 50%\n"


class Spinning(Repository):
    def __init__(self, path, config="tolerance: 50%\ntotal_tolerance: 25%\n"):
        super().__init__(path)
        self.write(".profduel.yml", CONFIG + config)
        self.write(".gitignore", "spin\n")
        self.start = self.spin_for(10_000_000)

    def spin_for(self, turns):
        self.write("spin.c", PROGRAM % turns)
        return self.commit(f"Spin {turns} times")
