/* JUnit XML: one test case for the verdict, and one for each finding. */
#include <string.h>

#include "gate/report/format.h"
#include "gate/report/markup.h"
#include "gate/report/renderers.h"
#include "util/intern.h"
#include "util/text.h"

enum case_outcome { OUTCOME_PASSED, OUTCOME_FAILED, OUTCOME_SKIPPED, OUTCOME_COUNT };

struct suite {
    struct document *document;
    const char *name;
    struct buffer cases;
    struct intern_table case_names;
    size_t counts[OUTCOME_COUNT];
};

/* The case's text is the rows that the document has now, which are used up. */
static void add_case(struct suite *suite, const char *name, enum case_outcome outcome,
                     const char *message)
{
    struct document *document = suite->document;
    struct buffer *out = &suite->cases;
    size_t number = suite->case_names.count;
    AUTO_BUFFER text = {0};

    if (intern_find_text(&suite->case_names, name) != INTERN_ABSENT)
        name = document_printf(document, "%s (%zu)", name, number);
    intern_add_text(&suite->case_names, name);
    suite->counts[outcome]++;
    for (size_t i = 0; i < document->row_count; i++) {
        markup_add_plain(&text, document->rows[i].content);
        buffer_add_char(&text, '\n');
    }
    document->row_count = 0;

    buffer_add_text(out, "<testcase classname=\"");
    markup_add_plain(out, suite->name);
    buffer_add_text(out, "\" name=\"");
    markup_add_plain(out, name);
    buffer_add_text(out, "\">");
    if (outcome != OUTCOME_PASSED) {
        buffer_printf(out, "<%s message=\"", outcome == OUTCOME_FAILED ? "failure" : "skipped");
        markup_add_plain(out, message);
    }
    if (outcome == OUTCOME_FAILED)
        buffer_printf(out, "\">%s</failure>", buffer_text(&text));
    else
        buffer_printf(out, "%s<system-out>%s</system-out>",
                      outcome == OUTCOME_SKIPPED ? "\"/>" : "", buffer_text(&text));
    buffer_add_text(out, "</testcase>\n");
}

static void add_verdict(struct suite *suite)
{
    static const enum case_outcome outcomes[] = {[TONE_NEUTRAL] = OUTCOME_PASSED,
                                                 [TONE_BAD] = OUTCOME_FAILED,
                                                 [TONE_GOOD] = OUTCOME_PASSED,
                                                 [TONE_DOUBT] = OUTCOME_SKIPPED};
    enum tone tone = TONE_NEUTRAL;

    format_verdict(suite->document, &tone);
    document_add_verdict(suite->document);
    document_add_warnings(suite->document);
    add_case(suite, "verdict", outcomes[tone], format_headline(suite->document));
}

static void add_finding(struct suite *suite, const json_t *finding)
{
    struct document *document = suite->document;
    const char *measure = json_get_text(finding, "measure");
    bool is_regression = finding_is(finding, "regression");
    enum case_outcome outcome = is_regression && !json_get_flag(document->result, "warn_only")
                                    ? OUTCOME_FAILED
                                : is_regression || finding_is(finding, "suspect") ? OUTCOME_SKIPPED
                                                                                  : OUTCOME_PASSED;
    bool names_measure = measure && !json_get_text(finding, "function");

    document_add_finding(document, finding);
    document_add_hunks(document, finding);
    add_case(suite,
             document_printf(document, "%s%s%s of %s", names_measure ? measure : "",
                             names_measure ? " " : "", cost_words_of(document, finding)->noun,
                             format_subject(document, finding)),
             outcome, format_sentence(document, finding));
}

void junit_render(struct document *document, UNUSED const struct report_style *style,
                  struct buffer *out)
{
    const char *service = json_get_text(document->result, "service");
    struct suite suite = {
        .document = document,
        .name = service ? document_printf(document, "profduel.%s", service) : "profduel",
    };
    json_t *finding = NULL;
    size_t index = 0;

    add_verdict(&suite);
    json_array_foreach (json_object_get(document->result, "findings"), index, finding)
        add_finding(&suite, finding);
    buffer_add_text(out,
                    "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n<testsuite name=\"");
    markup_add_plain(out, suite.name);
    buffer_printf(out, "\" tests=\"%zu\" failures=\"%zu\" errors=\"0\" skipped=\"%zu\">\n%s",
                  json_array_size(json_object_get(document->result, "findings")) + 1,
                  suite.counts[OUTCOME_FAILED], suite.counts[OUTCOME_SKIPPED],
                  buffer_text(&suite.cases));
    buffer_add_text(out, "</testsuite>\n</testsuites>\n");
    buffer_release(&suite.cases);
    intern_release(&suite.case_names);
}
