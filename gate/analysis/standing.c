#include "gate/analysis/standing.h"

#include <math.h>

#include "gate/analysis/document.h"
#include "util/text.h"

static bool is_kind(const json_t *finding, enum finding_kind kind)
{
    return text_equal(json_get_text(finding, "kind"), finding_kind_names[kind]);
}

static bool is_verdict(const json_t *result, enum verdict verdict)
{
    return text_equal(json_get_text(result, "verdict"), verdict_names[verdict]);
}

static bool is_open_suspect(const json_t *finding)
{
    return is_kind(finding, FINDING_SUSPECT) && json_get_flag(finding, "confirmable");
}

void standing_set(json_t *result, enum verdict verdict, const char *reason, double more_data)
{
    json_put_text(result, "verdict", verdict_names[verdict]);
    json_put_text(result, "reason", reason);
    json_put_number(result, "more_data", more_data);
}

void standing_list_suspects(const json_t *result, const char *type, struct strlist *names)
{
    const json_t *finding;
    size_t i;

    json_array_foreach (json_object_get(result, "findings"), i, finding) {
        const char *function = json_get_text(finding, "function");

        if (is_open_suspect(finding) && text_equal(json_get_text(finding, "type"), type))
            strlist_add(names, function ? function : "");
    }
}

void standing_conclude(json_t *result)
{
    json_t *findings = json_object_get(result, "findings");

    document_sort_findings(findings);
    if (is_kind(json_array_get(findings, 0), FINDING_REGRESSION))
        standing_set(result, VERDICT_REGRESSION, NULL, NAN);
}

bool verdict_has_suspects(const json_t *result)
{
    const json_t *finding;
    size_t i;

    json_array_foreach (json_object_get(result, "findings"), i, finding)
        if (is_open_suspect(finding))
            return !is_verdict(result, VERDICT_REGRESSION);
    return false;
}

/* The estimate comes from the fresh rounds too: the first was picked for being high. */
static void promote(json_t *findings, json_t *confirmed)
{
    for (size_t i = json_array_size(findings); i-- > 0;) {
        const json_t *finding = json_array_get(findings, i);
        const char *function = json_get_text(finding, "function");

        if (is_open_suspect(finding) &&
            text_equal(json_get_text(finding, "type"), json_get_text(confirmed, "type")) &&
            (!function || text_equal(function, json_get_text(confirmed, "function"))))
            json_array_remove(findings, i);
    }
    json_put_text(confirmed, "reason", "confirmed on fresh rounds");
    json_array_append(findings, confirmed);
}

void standing_settle_suspects(json_t *result, const json_t *fresh)
{
    json_t *findings = json_object_get(result, "findings"), *finding;
    size_t i;

    json_array_foreach (json_object_get(fresh, "findings"), i, finding)
        if (is_kind(finding, FINDING_REGRESSION))
            promote(findings, finding);
    json_array_foreach (findings, i, finding) {
        if (is_open_suspect(finding)) {
            json_put_flag(finding, "confirmable", false);
            json_put_text(finding, "reason", "fresh rounds did not confirm it");
        }
    }
    standing_conclude(result);
}

void verdict_withhold(json_t *result, const char *reason, double more_data)
{
    json_t *findings = json_object_get(result, "findings"), *finding;
    size_t i;

    json_array_foreach (findings, i, finding) {
        if (is_kind(finding, FINDING_REGRESSION)) {
            json_put_text(finding, "kind", finding_kind_names[FINDING_SUSPECT]);
            json_put_text(finding, "reason", reason);
        }
    }
    document_sort_findings(findings);
    standing_set(result, VERDICT_INCONCLUSIVE, reason, more_data);
}

enum exit_code verdict_exit_code(json_t *result, const struct policy_settings *policy)
{
    enum exit_code code = is_verdict(result, VERDICT_REGRESSION) ? EXIT_REGRESSION : EXIT_PASS;

    if (is_verdict(result, VERDICT_INCONCLUSIVE) && !text_equal(policy->inconclusive, "pass"))
        code = text_equal(policy->inconclusive, "fail") ? EXIT_REGRESSION : EXIT_INCONCLUSIVE;
    if (policy->warn_only)
        code = EXIT_PASS;
    json_put_number(result, "exit_code", code);
    json_put_flag(result, "warn_only", policy->warn_only);
    return code;
}
