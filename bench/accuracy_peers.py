"""The simple rules that teams try first, applied to each function's own cost in a recording."""

import json
import math
import statistics
import subprocess
from collections.abc import Callable
from pathlib import Path

Rounds = list[dict[str, float]]  # for each round, each function's samples
Score = Callable[[list[float], list[float], list[float], list[float]], float]

SHARE_THRESHOLD = 0.005
LEVEL = 0.01


def load_side(profduel: Path, folder: Path) -> Rounds:
    rounds = []
    for path in sorted(folder.iterdir()):
        flags = ["--type", "samples", "--limit", "0", "--format", "json"]
        top = json.loads(subprocess.check_output([profduel, "top", path, *flags]))
        rounds.append({f["name"]: f["self"] for f in top["functions"] if f["self"] > 0})
    return rounds


def load(profduel: Path, run: Path) -> list[Rounds]:
    cache = run / "samples.json"
    if not cache.exists():
        sides = [load_side(profduel, run / "cpu" / side) for side in ("base", "candidate")]
        cache.write_text(json.dumps(sides))
    loaded: list[Rounds] = json.loads(cache.read_text())
    return loaded


def student_tail(t: float, df: float) -> float:
    """By Simpson's rule on the density, after the substitution t = sqrt(df) tan(x)."""
    steps, start = 200, math.atan(t / math.sqrt(df))
    width = (math.pi / 2 - start) / steps
    weights = [1, *[4, 2] * (steps // 2)][:steps]
    area = sum(w * math.pow(math.cos(start + i * width), df - 1) for i, w in enumerate(weights))
    scale = math.exp(math.lgamma((df + 1) / 2) - math.lgamma(df / 2)) / math.sqrt(math.pi)
    return area * width / 3 * scale


def share_rise(a: list[float], a_all: list[float], b: list[float], b_all: list[float]) -> float:
    return sum(b) / sum(b_all) - sum(a) / sum(a_all)


def pooled_z(a: list[float], a_all: list[float], b: list[float], b_all: list[float]) -> float:
    share = (sum(a) + sum(b)) / (sum(a_all) + sum(b_all))
    error = math.sqrt(share * (1 - share) * (1 / sum(a_all) + 1 / sum(b_all)))
    return statistics.NormalDist().cdf(-share_rise(a, a_all, b, b_all) / error)


def welch(a: list[float], a_all: list[float], b: list[float], b_all: list[float]) -> float:
    sides = [[x / n for x, n in zip(*pair, strict=True)] for pair in ((a, a_all), (b, b_all))]
    variances = [statistics.variance(side) / len(side) for side in sides]
    rise = statistics.fmean(sides[1]) - statistics.fmean(sides[0])
    if rise <= 0 or sum(variances) == 0:
        return 1
    df = sum(variances) ** 2 / sum(v**2 / (len(a) - 1) for v in variances)
    return student_tail(rise / math.sqrt(sum(variances)), df)


def score_all(base: Rounds, candidate: Rounds, score: Score) -> dict[str, float]:
    totals = [[sum(samples.values()) for samples in side] for side in (base, candidate)]
    scores = {}
    for name in {name for samples in candidate for name in samples}:
        a, b = ([samples.get(name, 0) for samples in side] for side in (base, candidate))
        scores[name] = score(a, totals[0], b, totals[1])
    return scores


def by_threshold(base: Rounds, candidate: Rounds) -> str | None:
    rise, name = max((rise, name) for name, rise in score_all(base, candidate, share_rise).items())
    return name if rise > SHARE_THRESHOLD else None


def by_test(score: Score) -> Callable[[Rounds, Rounds], str | None]:
    """With Benjamini and Hochberg's correction, at profduel's own level."""

    def accuse(base: Rounds, candidate: Rounds) -> str | None:
        ranked = sorted((p, name) for name, p in score_all(base, candidate, score).items())
        rejects = any(p <= LEVEL * (i + 1) / len(ranked) for i, (p, _) in enumerate(ranked))
        return ranked[0][1] if rejects else None

    return accuse


PEERS = {"share threshold": by_threshold, "pooled z": by_test(pooled_z), "Welch": by_test(welch)}


def judge(profduel: Path, run: Path) -> dict[str, str | None]:
    """The function that each rule accuses first, if any."""
    base, candidate = load(profduel, run)
    return {name: rule(base, candidate) for name, rule in PEERS.items()}
