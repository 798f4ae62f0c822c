"""The changes that bench/accuracy gates. One without a cause or words is harmless."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Case:
    suite: str
    name: str
    fixture: str
    patch: str | None
    runs: int
    budget_seconds: int | None  # None: the default for the runtime
    cause: str | None = None
    config: str = ""
    rate_hz: int | None = None
    is_undone: bool = False  # the base has the patch, and the change takes it out
    rare_path: str | None = None  # the capture is stretched until 0.3% of it asks for this
    words: tuple[str, ...] = ()  # where the cause is no function: all are in the first finding
    capture: str | None = None  # a fixture that becomes the traffic

    @property
    def is_harmless(self) -> bool:
        return not self.cause and not self.words


def shop(name: str, patch: str | None, runs: int, seconds: int, cause: str | None = None) -> Case:
    return Case("shop", name, "shop", patch, runs, seconds, cause)


def rare(name: str, patch: str, cause: str | None = None) -> Case:
    return Case("aimed", name, "shop", patch, 10, 60, cause, rare_path="/report")


def runtime(name: str, runs: int, seconds: int | None, config: str = "") -> Case:
    fixture = f"services/{name.split('-')[0]}"
    return Case("runtimes", name, fixture, "harmless", runs, seconds, config=config)


def canary(name: str, patch: str | None, runs: int, seconds: int | None, hz: int | None) -> Case:
    cause = "main.rankArticles" if patch else None
    return Case("canary", name, "services/go", patch, runs, seconds, cause, rate_hz=hz)


def planted(name: str, cause: str) -> Case:
    return Case("planted", f"{name}-plus-40", f"services/{name}", "regression", 1, None, cause)


def orders(patch: str, *words: str) -> Case:
    return Case(
        "backends", f"orders-{patch}", "orders", patch, 5 if words else 10, None, words=words
    )


def grpc(language: str, patch: str, cause: str | None = None) -> Case:
    name, fixture, runs = f"grpc-{language}-{patch}", f"grpc/{language}", 1 if cause else 5
    return Case("drivers", name, fixture, patch, runs, None, cause, capture="grpc/calls.pcap")


ALL_TYPES = "measure: [cpu, alloc, heap, waiting]\n"

CASES = [
    shop("same", None, 26, 10),
    shop("relinked", "relinked", 24, 10),
    shop("refactored", "refactored", 26, 10),
    shop("faster", "faster", 24, 10),
    shop("tenth-plus-10", "verify-10", 10, 30, "verify_token"),
    shop("small-doubled", "etag-100", 10, 30, "etag_of"),
    shop("caller-plus-20", "report-20", 10, 30, "run_report"),
    rare("rare-plus-10", "report-10", "run_report"),
    rare("rare-refactored", "report-refactored"),
    runtime("rust", 10, 10),
    Case("runtimes", "rust-undone", "services/rust", "harmless", 10, 10, is_undone=True),
    runtime("go", 10, 30),
    runtime("go-pprof", 10, None, "sampler: go-pprof\n"),
    runtime("python", 10, None),
    runtime("node", 10, None),
    runtime("jvm", 5, None),
    canary("canary-same", None, 20, 12, 4999),
    canary("canary-plus-40", "regression", 5, 12, 4999),
    canary("canary-defaults-same", None, 1, None, None),
    canary("canary-defaults-plus-40", "regression", 1, None, None),
    planted("rust", "news::rank_articles"),
    planted("go", "main.rankArticles"),
    planted("python", "rank_articles"),
    planted("node", "rankArticles"),
    planted("ruby", "block in rank_articles"),
    planted("php", "News::rankArticles"),
    planted("jvm", "News.rankArticles"),
    orders("n1", "GET /orders", '"repeated"', "src/orders.ts"),
    orders("index", "SELECT", '"slower"', "db/schema.sql"),
    orders("downstream", "shipping", "src/orders.ts"),
    orders("clone", '"attachFlags"', '"file": "src/middleware.ts", "line": 33', '"hunks"'),
    orders("anon", '"function": "(anonymous in app.use)"', '"file": "src/server.ts"'),
    orders("dep", "jsonwebtoken", "8.5.1", "9.0.2", "src/middleware.ts"),
    orders("refactor"),
    Case("backends", "django", "library", "harmless", 10, None),
    grpc("node", "harmless"),
    grpc("python", "harmless"),
    grpc("node", "regression", "rankArticles"),
    grpc("python", "regression", "rank_articles"),
    Case("drivers", "redis-comment", "redis", "comment", 10, None),
    Case("drivers", "redis-listpack", "redis", "listpack", 1, None, "lpFind"),
    Case("memory", "all-types-c", "shop", "refactored", 10, 10, config=ALL_TYPES),
    Case("memory", "all-types-go", "services/go", "harmless", 10, 12, config=ALL_TYPES),
]
