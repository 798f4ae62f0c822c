"""Results for the tests of reports: the frozen one, a hostile copy, and the schema's check."""

import json

from harness import FIXTURES, SOURCE, profduel

FROZEN = FIXTURES / "reports" / "schema-1.json"
FORMATS = ["text", "markdown", "json", "html", "svg", "junit", "codequality", "sarif"]
BLOB_URL = "https://forge.example/shop/blob/1234567"

# Members whose values choose what a report says. All other text is somebody's own.
KEYWORDS = {"verdict", "design", "kind", "type", "unit", "per", "measure", "mode", "id"}
HOSTILE = [
    '</script></title><script>document.title="owned"</script><img src=x onerror=alert(1)>',
    '" onmouseover="alert(1)" \' ]]> &amp; \uffff',
    "@everyone #1 !2 GH-3 org/repo#4 ~label %5 :smile: www.example.com a@example.com",
    "x\n/close\r/merge\u2028/approve",
    "::error::a ::warning::b\n::stop-commands::c ##[error]d " + "::error::e " * 20,
    "` [a](http://example.com) `` ![b](http://example.com) ``` **c** __d__ <details>",
    "a | b \\| c \\\\| <b>d</b> \\",
    "\n```\n# heading\n<!-- comment\n",
    "\x1b[31m\x1b]0;title\x07\x9b2J\u202e",
]


def frozen():
    return json.loads(FROZEN.read_text())


def in_ci(result):
    return result | {"forge": {"blob_url": BLOB_URL, "run_url": "https://forge.example/run/1"}}


def with_text(value, text):
    """The value with `text` in every name, path, warning, source line and subject."""
    if isinstance(value, dict):
        return {k: v if k in KEYWORDS else with_text(v, text) for k, v in value.items()}
    if isinstance(value, list):
        return [with_text(member, text) for member in value]
    return text if isinstance(value, str) else value


def busy_result():
    """The frozen result, with something in each part of a report."""
    result = frozen()
    first = result["findings"][0]
    first["labels"] = [{"label": "tenant", "value": "acme", "change": 0.4}]
    result["findings"] += [
        first | {"kind": "suspect", "reason": "the traffic mix"},
        first | {"kind": "improvement", "route": "GET /items"},
        first | {"kind": "moved", "moved_from": "old_name"},
    ]
    result["warnings"].append("a warning")
    result["production"]["gaps"] = [{"function": "cron", "share": 0.1}]
    result["run"]["ignored_settings"] = ["budget"]
    return result


def render(result, format, *flags):
    return profduel("report", "-", "--format", format, *flags, input=json.dumps(result)).stdout


def check_against_schema(result):
    """Stricter than the published schema: a member that it does not describe fails too."""
    import jsonschema

    def closed(members):
        return members | {"additionalProperties": False} if "properties" in members else members

    schema = json.loads((SOURCE / "docs" / "result.schema.json").read_text(), object_hook=closed)
    jsonschema.validate(result, schema)
