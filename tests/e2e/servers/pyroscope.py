"""A mock of Grafana Pyroscope, strict about its documented wire format, with its traps."""

import gzip
import json
import time

from servers.scripted import Reply, json_reply
from servers.series import PERIOD_NS, Database, decode, encode, pprof, read_pprof

CPU = "process_cpu:cpu:nanoseconds:cpu:nanoseconds"
COUNTS = "process_cpu:samples:count:cpu:nanoseconds"
HOUR_MS = 3_600_000
INVENTED_PERIOD = 1_000_000_000


def refusal(status, code, message):
    return json_reply({"code": code, "message": message}, status)


class Pyroscope(Database):
    def __init__(self, tenant=None):
        super().__init__()
        self.tenant = tenant
        self.types = ["goroutines:goroutine:count:goroutine:count", COUNTS, CPU]
        self.nothing = b""  # Or a profile with one blank sample type.
        self.merges = []

    def __call__(self, request):
        assert request.method == "POST"
        assert request.headers["Connect-Protocol-Version"] == "1"
        if self.tenant and request.headers["X-Scope-OrgID"] != self.tenant:
            return refusal(401, "unauthenticated", "no org id")
        handler, codec = {
            "/querier.v1.QuerierService/ProfileTypes": (self.profile_types, "json"),
            "/querier.v1.QuerierService/SelectSeries": (self.select_series, "json"),
            "/querier.v1.QuerierService/SelectMergeProfile": (self.select_merge, "proto"),
            "/push.v1.PusherService/Push": (self.push, "proto"),
        }[request.path]
        assert request.headers["Content-Type"] == f"application/{codec}"
        reply = handler(json.loads(request.body) if codec == "json" else decode(request.body))
        if reply.status == 200 and "gzip" in request.headers["Accept-Encoding"]:
            reply.body = gzip.compress(reply.body)
            reply.headers["Content-Encoding"] = "gzip"
        return reply

    @staticmethod
    def checked_start(start, end):
        """Data that is over a week old is left out without a word."""
        assert 0 < start <= end, "missing time range in the query"
        assert end - start <= 24 * HOUR_MS, "the query time range exceeds the limit"
        return max(start, int(time.time() * 1000) - 7 * 24 * HOUR_MS)

    def profile_types(self, question):
        assert set(question) == {"start", "end"}
        self.checked_start(question["start"], question["end"])
        types = [{"ID": name} for name in self.types]
        return json_reply({"profileTypes": types} if self.uploads else {})

    def select_series(self, question):
        keys = {"profileTypeID", "labelSelector", "start", "end", "groupBy", "step"}
        assert set(question) == keys and question["profileTypeID"] in self.types
        (label,) = question["groupBy"]
        step = int(question["step"] * 1000)
        start = self.checked_start(question["start"], question["end"]) - step
        found = self.steps(question["labelSelector"], start, question["end"], label, step)
        series = [
            {"points": [{"value": 1.0, "timestamp": str(moment + step)} for moment in moments]}
            | ({"labels": [{"name": label, "value": value}]} if value else {})
            for value, moments in found.items()
        ]
        return json_reply({"series": series} if series else {})

    def select_merge(self, fields):
        assert set(fields) == {1, 2, 3, 4}, "max_nodes truncates the profile"
        type_id, selector = fields[1][0].decode(), fields[2][0].decode()
        start, end = self.checked_start(fields[3][0], fields[4][0]), fields[4][0]
        assert type_id in self.types
        self.merges.append((type_id, selector, start, end))
        stacks = self.merged(selector, start, end, PERIOD_NS if type_id == CPU else 1)
        body = pprof(stacks, type_id.split(":")[1:3], INVENTED_PERIOD) if stacks else self.nothing
        return Reply(200, body, {"Content-Type": "application/proto"})

    def push(self, fields):
        series = decode(fields[1][0])
        labels = {pair[1][0].decode(): pair[2][0].decode() for pair in map(decode, series[1])}
        profile, _ = read_pprof(decode(series[2][0])[1][0])
        assert labels["__name__"] and labels["service_name"]
        if profile[9][0] / 1e6 < time.time() * 1000 - HOUR_MS:
            return refusal(400, "invalid_argument", "profile is outside of ingestion window")
        self.pushed.append(labels)
        return Reply(200, b"", {"Content-Type": "application/proto"})


BLANK_PROFILE = encode((1, b""), (6, ""), (12, INVENTED_PERIOD))
