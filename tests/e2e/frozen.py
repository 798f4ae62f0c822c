"""Holds printed JSON to a frozen sample: scripts that read one release must read the next."""

import json

from harness import FIXTURES


def missing_parts(value, sample, path):
    if value is None or sample is None:
        return []
    if isinstance(sample, dict) and isinstance(value, dict):
        lost = [f"{path}.{key}" for key in sample if key not in value]
        for key in sample.keys() & value.keys():
            lost += missing_parts(value[key], sample[key], f"{path}.{key}")
        return lost
    if isinstance(sample, list) and isinstance(value, list):
        return missing_parts(value[0], sample[0], f"{path}[0]") if value and sample else []
    kinds = {type(value), type(sample)}
    return [] if len(kinds) == 1 or kinds == {int, float} else [f"the type of {path}"]


def assert_has_form_of(document, name):
    sample = json.loads((FIXTURES / name).read_text())
    assert document["schema"] == sample["schema"]
    assert missing_parts(document, sample, name) == []
