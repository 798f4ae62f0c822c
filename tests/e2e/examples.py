"""The manual's examples, and a stage on which the files, servers and processes they name exist."""

import contextlib
import gzip
import re
import shutil
import textwrap
from dataclasses import dataclass
from functools import cached_property

import news
from harness import FIXTURES, PROFDUEL, SOURCE, free_port, require, run, started
from servers import scripted
from servers.pyroscope import Pyroscope
from shop import Shop

PAGES = [SOURCE / "README.md", *sorted((SOURCE / "docs").glob("*.md"))]
FENCED = re.compile(r"^(<!-- not run: .+ -->\n)? *```(sh|ya?ml)\n((?:.*\n)*?) *```", re.M)
INDENTED = re.compile(r"^(<!-- not run: .+ -->\n)?()\n(    profduel .*\n(?:    .*\n)*)", re.M)
PROFILES = FIXTURES / "profiles"
# Its blocks build on each other, so they run as one script.
OPTIONAL_PROGRAMS = {"instructions": "valgrind", "redis-server": "redis-server"}
TUTORIAL = "tutorial.md"


@dataclass
class Example:
    place: str
    page: str
    is_config: bool
    text: str
    runs: bool


def find_examples():
    for page in PAGES:
        text = page.read_text()
        for block in [*FENCED.finditer(text), *INDENTED.finditer(text)]:
            line = text.count("\n", 0, block.start()) + 1
            body = textwrap.dedent(block[3]).replace("\\\n", "")
            runs = not block[1] and page.name not in ("reference.md", TUTORIAL)
            yield Example(f"{page.name}:{line}", page.name, block[2].startswith("y"), body, runs)


def furnish(shop):
    """Gives the shop's repository the files, tag and remote that the examples speak of."""
    for name in "cpu.pb.gz", "web-1.pb.gz", "web-2.pb.gz":
        shutil.copy(PROFILES / "go-cpu.pb.gz", shop.path / name)
    jfr = gzip.decompress((PROFILES / "jdk17-profile.jfr.gz").read_bytes())
    (shop.path / "recording.jfr").write_bytes(jfr)
    shutil.copy(FIXTURES / "traffic/written-v1.gor", shop.path / "perf/api.gor")
    shop.write("perf/logs/access.log", (FIXTURES / "traffic/apache-vhost_combined.log").read_text())
    shop.write("access.log", '::1 - - [01/May/2024:12:00:00 +0000] "GET /health HTTP/1.1" 200 0\n')
    shop.write("perf/seed.db", "")
    shop.write("testdata/corpus", "".join(f"{n * 7919 % 50021}\n" for n in range(50_000)))
    with (shop.path / "Makefile").open("a") as makefile:
        makefile.write("\nindexer:\n\tcp /usr/bin/sort $@\n")
    shop.write(".gitignore", "shop\nindexer\n")
    run("make", "shop", "indexer", cwd=shop.path)
    shop.git("switch", "-q", "main")
    shop.base = shop.commit()
    shop.git("tag", "v2.4.0")
    shop.git("clone", "-q", "--bare", ".", "../origin.git")
    shop.git("remote", "add", "origin", "../origin.git")
    shop.git("fetch", "-q")
    return shop


def lay_out_rust(service):
    manifest = '[package]\nname = "shop"\nversion = "1.0.0"\nedition = "2021"\n'
    service.write("Cargo.toml", manifest)
    service.write("src/main.rs", (service.path / "news.rs").read_text())


def lay_out_go(service):
    service.write("cmd/shop/main.go", (service.path / "main.go").read_text())


def lay_out_node(service):
    service.write("package-lock.json", '{"lockfileVersion": 3, "packages": {"": {}}}')
    service.write(".npmrc", "offline=true\naudit=false\nfund=false\nupdate-notifier=false\n")


# A word of a recipe, the language that it means, and how that language's projects look.
LANGUAGES = [
    ("cargo", "rust", lay_out_rust),
    ("go", "go", lay_out_go),
    ("npm", "node", lay_out_node),
    ("py-spy", "python", lambda _: None),
]


def answer_as_a_service_with_a_login(request):
    return scripted.json_reply({"data": {"access_token": "token-from-the-login"}})


def answer_as_an_empty_bucket(request):
    return scripted.Reply(body=b"<ListBucketResult></ListBucketResult>")


class Stage(contextlib.ExitStack):
    """One example's surroundings. Each server starts when the example first names it."""

    def __init__(self, shop, folder):
        super().__init__()
        self.shop, self.folder = shop, folder
        shop.git("reset", "-q", "--hard", shop.base)
        shop.git("clean", "-fdq")

    def start_shop(self):
        port = free_port()
        process = self.enter_context(started(self.shop.path / "shop", port, port=port))
        process.port, process.url = port, f"http://127.0.0.1:{port}"
        return process

    @cached_property
    def first(self):
        return self.start_shop()

    @cached_property
    def second(self):
        return self.start_shop()

    @cached_property
    def busy_pid(self):
        replay = [PROFDUEL, "traffic", "replay", "--url", self.first.url, "--requests", 1_000_000]
        self.enter_context(started(*replay, cwd=self.shop.path))
        return self.first.pid

    @cached_property
    def go_folder(self):
        return news.build("go", self.folder / "go")

    def start_go(self):
        service = self.enter_context(news.serving(self.go_folder))
        self.enter_context(news.traffic(service.port))
        return service.url

    def start_client(self):
        port = free_port()
        self.enter_context(news.traffic(port))
        return port

    def serve(self, application):
        return self.enter_context(scripted.serve(application)).url

    def make_real(self, text):
        """Puts the stage's own things in place of the manual's."""
        require(*(program for words, program in OPTIONAL_PROGRAMS.items() if words in text))
        real = {
            r"(?<=--pid )4242": lambda: self.busy_pid,
            r"4242": lambda: self.first.pid,
            r"4243": lambda: self.second.pid,
            r"http://127\.0\.0\.1:8080": lambda: self.first.url,
            r"http://127\.0\.0\.1:8081": lambda: self.second.url,
            r"(?<=--listen )8081": self.start_client,
            r"(?<=\./shop )8080": free_port,
            r"http://[\w-]+:6060": self.start_go,
            r"https://minio\.example\.com": lambda: self.serve(answer_as_an_empty_bucket),
            r"https://[\w-]+\.grafana\.net": lambda: self.serve(Pyroscope()),
            r"ssh://git@git\.example\.com\S+": lambda: f"file://{self.shop.path.parent}/origin.git",
            r"pgrep -ox shop": lambda: f"echo {self.busy_pid}",
            r"4f2a9\w+|\$DEPLOYED_SHA": lambda: self.shop.base,
            r"cat /opt/shop/REVISION": lambda: f"echo {self.shop.base}",
            r"/var/log/nginx/": lambda: "",
            r"perf script": lambda: f"zcat '{PROFILES}/cpp-dwarf-inline.perf.txt.gz'",
        }
        pattern = "|".join(f"({name})" for name in real)
        unknown = re.findall(r"\b(?:https?|ssh)://\S+|-pid \S*\d", re.sub(pattern, "", text))
        assert not unknown, "give these a stand-in, or mark the example as not run"
        return re.sub(pattern, lambda name: str([*real.values()][name.lastindex - 1]()), text)

    def project_for(self, config):
        """A repository in the language that the config builds or profiles."""
        for word, language, lay_out in LANGUAGES:
            if re.search(rf"^(build|profiler): {word} ", config, re.M):
                require(word, *news.PROGRAMS[language])
                service = Shop(self.folder / language, "warmup: 20", news.SERVICES / language)
                lay_out(service)
                return service
        return self.shop
