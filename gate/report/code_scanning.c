/* The formats of code scanners, which pin each problem to a line: Code Quality and SARIF. */
#include <string.h>

#include "gate/config/config.h"
#include "gate/report/format.h"
#include "gate/report/renderers.h"
#include "util/escape.h"
#include "util/text.h"

#define SARIF_VERSION "2.1.0"
#define SARIF_SCHEMA "https://json.schemastore.org/sarif-2.1.0.json"

static const struct rule {
    const char *kind;
    const char *id;
    const char *severity; /* Code Quality's */
    const char *level;    /* SARIF's */
    const char *description;
} rules[] = {
    {"regression", "profduel/regression", "major", "error",
     "A cost rose significantly, and by more than its tolerance."},
    {"suspect", "profduel/suspect", "minor", "warning",
     "A cost rose, but something other than the change could explain it."},
    {"accepted", "profduel/accepted", "info", "note",
     "A cost rose, and a Profduel-Accept trailer accepts it."},
};

struct problem {
    const struct rule *rule;
    const char *sentence;
    const char *fingerprint;
    const char *path;
    unsigned line;
};

/* Both formats insist on a file of the repository: the function's, a hunk's, or the config. */
static void locate(const struct document *document, const json_t *finding, struct problem *problem)
{
    const json_t *hunk = json_array_get(json_object_get(finding, "hunks"), 0);
    const char *config = json_get_text(json_object_get(document->result, "run"), "config_path");
    bool has_repository = json_object_get(document->result, "run") != NULL;

    problem->path = json_get_text(finding, "file");
    problem->line = finding_line_number(finding, "line");
    if (path_is_inside(problem->path) &&
        (json_get_flag(finding, "in_repository") || !has_repository))
        return;
    problem->path = json_get_text(hunk, "file");
    problem->line = hunk_first_changed_line(hunk);
    if (!path_is_inside(problem->path))
        problem->path = path_is_inside(config) ? config : CONFIG_FILE_NAME;
}

static json_t *list_problems(struct document *document,
                             json_t *(*describe)(const struct problem *problem))
{
    json_t *list = json_array();
    json_t *finding = NULL;
    size_t index = 0;

    json_array_foreach (json_object_get(document->result, "findings"), index, finding) {
        for (size_t i = 0; i < ARRAY_LEN(rules); i++) {
            if (!finding_is(finding, rules[i].kind))
                continue;

            AUTO_FREE char *sentence = inline_plain(format_sentence(document, finding));
            AUTO_FREE char *fingerprint = report_finding_fingerprint(document->result, finding);
            struct problem problem = {&rules[i], sentence, fingerprint};

            locate(document, finding, &problem);
            problem.line = MAX_OF(problem.line, 1);
            json_array_append_new(list, describe(&problem));
        }
    }
    return list;
}

static json_t *describe_for_codequality(const struct problem *problem)
{
    return json_pack("{ss ss ss ss s[s] s{ss s{si}}}", "description", problem->sentence,
                     "check_name", problem->rule->id, "fingerprint", problem->fingerprint,
                     "severity", problem->rule->severity, "categories", "Performance", "location",
                     "path", problem->path, "lines", "begin", (int)problem->line);
}

void codequality_render(struct document *document, UNUSED const struct report_style *style,
                        struct buffer *out)
{
    json_t *problems = list_problems(document, describe_for_codequality);

    escape_add_json(out, problems);
    json_decref(problems);
}

static json_t *describe_for_sarif(const struct problem *problem)
{
    AUTO_BUFFER message = {0};
    AUTO_BUFFER uri = {0};

    /* Even SARIF's plain text has links, written [text](target). */
    for (const char *at = problem->sentence; *at; at++)
        buffer_printf(&message, "%s%c", strchr("[]\\", *at) ? "\\" : "", *at);
    text_add_url_encoded(&uri, problem->path, "/");
    return json_pack("{ss ss s{ss} s[{s{s{ss} s{si}}}] s{ss}}", "ruleId", problem->rule->id,
                     "level", problem->rule->level, "message", "text", buffer_text(&message),
                     "locations", "physicalLocation", "artifactLocation", "uri", buffer_text(&uri),
                     "region", "startLine", (int)problem->line, "partialFingerprints",
                     "profduelFinding/v1", problem->fingerprint);
}

void sarif_render(struct document *document, UNUSED const struct report_style *style,
                  struct buffer *out)
{
    const char *service = json_get_text(document->result, "service");
    json_t *described = json_array();

    for (size_t i = 0; i < ARRAY_LEN(rules); i++)
        json_array_append_new(described,
                              json_pack("{ss s{ss} s{ss}}", "id", rules[i].id, "shortDescription",
                                        "text", rules[i].description, "defaultConfiguration",
                                        "level", rules[i].level));

    /* The id keeps one service's upload from replacing another's. */
    json_t *run =
        json_pack("{s{s{ss ss so}} s{ss} so}", "tool", "driver", "name", "profduel", "version",
                  PACKAGE_VERSION, "rules", described, "automationDetails", "id",
                  document_printf(document, "profduel/%s/", service ? service : "default"),
                  "results", list_problems(document, describe_for_sarif));
    json_t *log =
        json_pack("{ss ss s[o]}", "$schema", SARIF_SCHEMA, "version", SARIF_VERSION, "runs", run);

    escape_add_json(out, log);
    json_decref(log);
}
