"""A mock of Parca's gateway, strict about its documented wire format, with its traps."""

import base64
import gzip
import json
from collections import Counter, defaultdict
from datetime import UTC, datetime

from servers.scripted import Reply, json_reply, page
from servers.series import PERIOD_NS, Database, decode, encode, pprof, read_pprof

CPU = "parca_agent:samples:count:cpu:nanoseconds:delta"
OVERFLOWED_TIME = -5_123_456_789_012_345_678


def milliseconds(text):
    assert text[10] == "T" and text.endswith("Z"), "times are RFC 3339"
    return round(datetime.fromisoformat(text).timestamp() * 1000)


def rfc3339(moment_ms):
    return datetime.fromtimestamp(moment_ms / 1000, UTC).isoformat().replace("+00:00", "Z")


def frame(flag, data):
    return bytes([flag]) + len(data).to_bytes(4, "big") + data


class Parca(Database):
    def __init__(self):
        super().__init__()
        self.replies_are_too_large = False
        self.neighbours_types = []  # They are listed, and match nothing.
        self.counters = []  # They are scraped with CPU, and count from the process's start.
        self.restarts_ms = []

    def __call__(self, request):
        handler = {
            ("GET", "/api/profiles/types"): self.types,
            ("GET", "/api/profiles/query_range"): self.query_range,
            ("GET", "/api/profiles/query"): self.query,
            ("POST", "/api/profiles/writeraw"): self.write_raw,
            ("POST", "/api/parca.query.v1alpha1.QueryService/Query"): self.grpc_web_query,
        }.get((request.method, request.path))
        return (handler and handler(request)) or page("Parca")  # What becomes of any 404.

    @staticmethod
    def selector_of(query):
        assert query.startswith(CPU + "{"), "without :delta nothing matches"
        return query.removeprefix(CPU)

    def types(self, request):
        assert milliseconds(request.query["start"]) <= milliseconds(request.query["end"])
        keys = "name", "sampleType", "sampleUnit", "periodType", "periodUnit"
        ids = [name.split(":") for name in (*self.neighbours_types, *self.counters, CPU)]
        types = [dict(zip(keys, parts[:5], strict=True), delta="delta" in parts) for parts in ids]
        return json_reply({"types": types})

    def query_range(self, request):
        query = request.query
        assert set(query) == {"query", "start", "end", "step", "sumBy"} and query["step"][-1] == "s"
        start, end, label = milliseconds(query["start"]), milliseconds(query["end"]), query["sumBy"]
        step_ms = int(query["step"][:-1]) * 1000
        type_id, brace, matchers = query["query"].partition("{")
        if type_id in self.neighbours_types:
            return None
        assert type_id in (CPU, *self.counters), "without :delta nothing matches"
        if type_id in self.counters:
            return self.counter_range(brace + matchers, start, end, step_ms)
        found = self.steps(brace + matchers, start, end, label, step_ms)
        series = [
            {
                "labelset": {"labels": [{"name": label, "value": value}] if value else []},
                "samples": [{"timestamp": rfc3339(moment), "value": "1"} for moment in moments],
            }
            for value, moments in found.items()
        ]
        return series and json_reply({"series": series})

    def lifetime_counts(self, scrape):
        started = max((ms for ms in self.restarts_ms if ms <= scrape.time_ms), default=0)
        earlier = [u for u in self.uploads if started <= u.time_ms <= scrape.time_ms]
        scrapes = sum(upload.labels == scrape.labels for upload in earlier)
        return Counter(
            {stack: count * scrapes for stack, count in scrape.counts.items()}
        ) + Counter({"main;start": 10**6})

    def counter_range(self, selector, start, end, step_ms):
        """Whole label sets whatever sumBy says, and one scrape of each step at its own time."""
        found = defaultdict(dict)
        for scrape in self.select(selector, start, end):
            total = str(self.lifetime_counts(scrape).total())
            sample = {"timestamp": rfc3339(scrape.time_ms), "value": total}
            found[tuple(scrape.labels.items())].setdefault(scrape.time_ms // step_ms, sample)
        series = [
            {
                "labelset": {"labels": [{"name": name, "value": value} for name, value in labels]},
                "samples": list(samples.values()),
            }
            for labels, samples in found.items()
        ]
        return series and json_reply({"series": series})

    def profile(self, query, start, end):
        """Counts come back multiplied and relabelled, with no period and a useless time."""
        type_id, brace, matchers = query.partition("{")
        if type_id in self.counters:
            scrapes = self.select(brace + matchers, start, end)
            stacks = sum(map(self.lifetime_counts, scrapes), Counter())
            return gzip.compress(pprof(stacks, type_id.split(":")[1:3], 0, OVERFLOWED_TIME))
        stacks = self.merged(self.selector_of(query), start, end, PERIOD_NS)
        return gzip.compress(pprof(stacks, ("cpu", "nanoseconds"), 0, OVERFLOWED_TIME))

    def query(self, request):
        query = request.query
        assert (query["mode"], query["reportType"]) == ("MODE_MERGE", "REPORT_TYPE_PPROF")
        if self.replies_are_too_large:
            message = "grpc: received message larger than max (5242880 vs. 4194304)"
            return json_reply({"code": 8, "message": message}, 429)
        times = milliseconds(query["merge.start"]), milliseconds(query["merge.end"])
        encoded = base64.b64encode(self.profile(query["merge.query"], *times)).decode()
        return json_reply({"pprof": encoded, "total": "0"})

    def grpc_web_query(self, request):
        assert request.headers["Content-Type"] == "application/grpc-web+proto"
        assert request.body == frame(0, request.body[5:])
        fields = decode(request.body[5:])
        assert (fields[1], fields[5]) == ([2], [1])
        merge = decode(fields[3][0])
        start, end = (decode(merge[number][0]) for number in (2, 3))
        times = [moment[1][0] * 1000 + sum(moment[2]) // 10**6 for moment in (start, end)]
        message = encode((6, self.profile(merge[1][0].decode(), *times)))
        return Reply(200, frame(0, message) + frame(0x80, b"grpc-status: 0\r\n"))

    def write_raw(self, request):
        upload = json.loads(request.body)
        (series,) = upload["series"]
        labels = {pair["name"]: pair["value"] for pair in series["labels"]["labels"]}
        fields, _ = read_pprof(base64.b64decode(series["samples"][0]["rawProfile"]))
        assert upload["normalized"] and labels["__name__"]
        for table in 3, 4, 5:  # Mappings, locations and functions.
            ids = [decode(row)[1][0] for row in fields[table]]
            assert ids == list(range(1, len(ids) + 1))
        self.pushed.append(labels)
        return json_reply({})
