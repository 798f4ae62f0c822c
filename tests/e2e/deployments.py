"""A made-up production for `history`: a repository, and a folder store of its deploys."""

import gzip
import hashlib
import json
import math
import random
import time

from harness import Repository, profduel
from servers.series import PERIOD_NS, encode

HOUR = 3600
WINDOW_SECONDS = 300
# Samples in a window at the usual load: 200 s of CPU in all.
COSTS = {
    "main;serve;search;rank": 2400,
    "main;serve;search;rank;compare": 1600,
    "main;serve;search;tokenize": 2000,
    "main;serve;checkout;price": 3000,
    "main;serve;checkout;sign": 1000,
} | {f"main;serve;other{number}": 500 for number in range(20)}


def profile(samples, start, labels=None):
    """Gzipped pprof of {"a;b": count}; `labels` gives some stacks a trace id."""
    names = sorted({name for stack in samples for name in stack.split(";")})
    strings = ["", "cpu", "nanoseconds", "/build/shop.c", "trace_id", *names]
    ids = {name: number for number, name in enumerate(names, 1)}
    kind = encode((1, 1), (2, 2))
    fields = [(1, kind), (11, kind), (12, PERIOD_NS), (9, start * 10**9)]
    fields.append((10, WINDOW_SECONDS * 10**9))
    for stack, count in samples.items():
        sample = [(1, ids[name]) for name in reversed(stack.split(";"))] + [(2, count * PERIOD_NS)]
        if stack in (labels or {}):
            sample.append((3, encode((1, 4), (2, len(strings)))))
            strings.append(labels[stack])
        fields.append((2, encode(*sample)))
    for number in ids.values():
        fields.append((4, encode((1, number), (4, encode((1, number))))))
        fields.append((5, encode((1, number), (2, number + 4), (4, 3))))
    return gzip.compress(encode(*fields, *((6, text) for text in strings)), mtime=0)


def store(folder, commit, start, instance, content):
    """Writes the stored layout itself, as thousands of puts would take too long."""
    checksum = hashlib.sha256(content).hexdigest()
    stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(start))
    batch = hashlib.sha256(f"{start}{instance}".encode()).hexdigest()[:12]
    path = folder / "shop" / commit / f"v1_{stamp}_cpu_{instance}_{batch}-1of1_{checksum[:8]}.pb.gz"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def scaled(part, factor, costs=COSTS):
    """The costs, with those of the stacks that hold `part` multiplied."""
    return {stack: cost * (factor if part in stack else 1) for stack, cost in costs.items()}


class Production(Repository):
    """Deploys every six hours, up to about now. Load follows the time of day."""

    def __init__(self, path, deploys=20):
        super().__init__(path / "project")
        self.store = path / "store"
        self.random = random.Random(1)
        self.now = (int(time.time()) // (24 * HOUR) * 24 - deploys * 6) * HOUR
        self.deployed, self.files, self.loads = [], [], {}
        self.write(".profduel.yml", json.dumps({"service": "shop", "baseline": "../store"}))
        functions = ("compare", "rank", "tokenize", "search", "price", "sign", "checkout")
        self.write(
            "shop.c", "".join(f"int {f}(void)\n{{\n    return {f}_0;\n}}\n\n" for f in functions)
        )
        self.head = self.commit("Start")

    def edit(self, function, message="Change"):
        self.replace("shop.c", f"{function}_0", f"1 + {function}_0")
        self.head = self.commit(message)
        return self.head

    def deploy(self, costs=COSTS, times=1, commit=None, volume=1, labels=None):
        """Each deploy but the first of a call is of a new commit. Returns the first."""
        first = len(self.deployed)
        for _ in range(times):
            if not commit and self.head in self.deployed:
                self.git("commit", "-q", "--allow-empty", "-m", "Nothing")
                self.head = self.git("rev-parse", "HEAD")
            self.deployed.append(commit or self.head)
            for _ in range(2):
                self.record(costs, volume, labels)
                self.now += 3 * HOUR
        return self.deployed[first]

    def record(self, costs, volume, labels):
        load = self.loads[self.now] = volume * (1 + 0.4 * math.sin(self.now * math.pi / 12 / HOUR))
        for instance, slowness in ("web-1", 1), ("web-2", 1.3):
            means = {stack: cost * load * slowness for stack, cost in costs.items()}
            samples = {s: round(self.random.gauss(mean, mean**0.5)) for s, mean in means.items()}
            content = profile(samples, self.now, labels)
            self.files.append(store(self.store, self.deployed[-1], self.now, instance, content))

    def history(self, *arguments, **options):
        return profduel("history", *arguments, cwd=self.path, **options)

    def json(self, *arguments, **options):
        return json.loads(self.history(*arguments, "--format", "json", **options).stdout)

    def changes(self, *arguments, **options):
        found = self.json(*arguments, **options)["changes"]
        return [(change["kind"], change["function"], change["commit"]) for change in found]


def with_one_step(path, labels=None):
    """The 13th of 20 deploys has four commits, and makes `rank` and its callee cost 30% more."""
    production = Production(path)
    production.deploy(times=12)
    production.edit("price")
    production.culprit = production.edit("rank", "Rank by <b>freshness</b> too")
    production.caller = production.edit("search")
    production.edit("sign")
    production.first = production.deploy(scaled(";rank", 1.3), times=8, labels=labels)
    return production
