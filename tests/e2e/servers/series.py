"""What the Pyroscope and Parca mocks share: protobuf, selectors, and uploads to merge."""

import gzip
import json
import re
from collections import Counter, defaultdict
from dataclasses import dataclass

MATCHER = re.compile(r'([A-Za-z_]\w*|"[\w.]+")(=~|!=|=)("(?:[^"\\]|\\.)*")(?:,|$)')
PERIOD_NS = 10_000_000


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def encode(*fields):
    """Each field is a number and an int, text or bytes."""
    out = b""
    for number, value in fields:
        if isinstance(value, int):
            out += varint(number << 3) + varint(value % 2**64)
        else:
            data = value.encode() if isinstance(value, str) else value
            out += varint(number << 3 | 2) + varint(len(data)) + data
    return out


def read_varint(data, at):
    value = shift = 0
    while True:
        value |= (data[at] & 127) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 128:
            return value, at


def decode(data):
    """The values of each field number."""
    fields, at = defaultdict(list), 0
    while at < len(data):
        tag, at = read_varint(data, at)
        value, at = read_varint(data, at)
        assert tag & 7 in (0, 2)
        if tag & 7 == 2:
            value, at = data[at : at + value], at + value
        fields[tag >> 3].append(value)
    return fields


def pprof(stacks, sample_type, period=0, time_ns=0):
    """Plain pprof of one type, such as ("cpu", "nanoseconds"), from {"a;b": value}."""
    names = sorted({name for stack in stacks for name in stack.split(";")})
    strings = ["", *sample_type, "main.go", *names]
    fields = [(1, encode((1, 1), (2, 2))), (11, encode((1, 1), (2, 2))), (12, period), (9, time_ns)]
    for stack, value in stacks.items():
        ids = [(1, names.index(name) + 1) for name in reversed(stack.split(";"))]
        fields.append((2, encode(*ids, (2, value))))
    for number, name in enumerate(names, 1):
        fields.append((4, encode((1, number), (4, encode((1, number))))))
        fields.append((5, encode((1, number), (2, number + 3), (4, 0 if name == "other" else 3))))
    return encode(*fields, *((6, text) for text in strings))


def read_pprof(data):
    """The fields of a gzipped pprof, and its strings."""
    fields = decode(gzip.decompress(data))
    return fields, [text.decode() for text in fields[6]]


def matches(selector, labels):
    assert selector[0] == "{" and selector[-1] == "}", selector
    assert not MATCHER.sub("", selector[1:-1]), selector
    tests = {"=": str.__eq__, "!=": str.__ne__, "=~": re.fullmatch}
    return all(
        tests[operator](json.loads(value), labels.get(name.strip('"'), ""))
        for name, operator, value in MATCHER.findall(selector[1:-1])
    )


@dataclass
class Upload:
    labels: dict
    time_ms: int
    counts: dict


class Database:
    def __init__(self):
        self.uploads = []
        self.pushed = []

    def deploy(self, labels, counts, start, end):
        """One instance's CPU samples, uploaded every 15 s between two Unix times."""
        for second in range(int(start), int(end), 15):
            self.uploads.append(Upload(labels, second * 1000, counts))

    def select(self, selector, start_ms, end_ms):
        """Both ends are inclusive."""
        in_range = (upload for upload in self.uploads if start_ms <= upload.time_ms <= end_ms)
        return [upload for upload in in_range if matches(selector, upload.labels)]

    def merged(self, selector, start_ms, end_ms, scale):
        total = Counter()
        for upload in self.select(selector, start_ms, end_ms):
            total.update(upload.counts)
        return {stack: count * scale for stack, count in total.items()}

    def steps(self, selector, start_ms, end_ms, label, step_ms):
        """For each value of the label, the start of each step that has uploads."""
        found = defaultdict(set)
        for upload in self.select(selector, start_ms, end_ms):
            step = upload.time_ms - (upload.time_ms - start_ms) % step_ms
            found[upload.labels.get(label)].add(step)
        return {value: sorted(steps) for value, steps in found.items()}
