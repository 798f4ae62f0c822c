#include "gate/forge/annotations.h"

#include <string.h>

#include "gate/forge/comment.h"
#include "gate/forge/driver.h"
#include "gate/report/format.h"
#include "gate/report/report.h"
#include "util/text.h"

/* GitHub shows ten annotations of a level; more review comments than that would be noise too. */
enum { MOST_MARKS = 10 };

struct source_line {
    const char *path;
    int64_t line;
};

static struct source_line own_place(const json_t *finding)
{
    if (!json_get_flag(finding, "in_repository"))
        return (struct source_line){0};
    return (struct source_line){json_get_text(finding, "file"),
                                finding_line_number(finding, "line")};
}

/* Only lines of the diff can take a comment: the finding's own, else the costliest, else none. */
static struct source_line added_line(const json_t *finding)
{
    const json_t *hunks = json_object_get(finding, "hunks");
    struct source_line own = own_place(finding);
    struct source_line best = {0};
    double best_cost = 0;

    for (size_t i = 0; i < json_array_size(hunks); i++) {
        const json_t *hunk = json_array_get(hunks, i);
        const json_t *lines = json_object_get(hunk, "lines");

        for (size_t j = 0; j < json_array_size(lines); j++) {
            const json_t *line = json_array_get(lines, j);
            struct source_line place = {json_get_text(hunk, "file"),
                                        finding_line_number(line, "new")};
            double cost = json_number_value(json_object_get(line, "after"));

            if (!text_equal(json_get_text(line, "kind"), "+") || !place.path || !place.line)
                continue;
            if (text_equal(place.path, own.path) && place.line == own.line)
                return own;
            if (!best.path || cost > best_cost) {
                best = place;
                best_cost = cost;
            }
        }
    }
    return best;
}

/* text_add_printable() takes out line ends and nested commands; the rest is the runner's code. */
static void add_escaped(struct buffer *out, const char *text, const char *special)
{
    AUTO_BUFFER printable = {0};

    text_add_printable(&printable, text, strlen(text));
    for (const char *at = buffer_text(&printable); *at; at++) {
        if (strchr(special, *at))
            buffer_printf(out, "%%%02X", (unsigned)*at);
        else
            buffer_add_char(out, *at);
    }
}

static void add_workflow_command(struct buffer *out, const char *level, const json_t *result,
                                 const json_t *finding)
{
    struct source_line place = own_place(finding).path ? own_place(finding) : added_line(finding);
    AUTO_FREE char *sentence = report_finding_sentence(result, finding);

    buffer_printf(out, "::%s ", level);
    if (place.path) {
        buffer_add_text(out, "file=");
        add_escaped(out, place.path, "%:,");
        buffer_printf(out, ",line=%lld,", (long long)MAX_OF(place.line, 1));
    }
    buffer_add_text(out, "title=profduel::");
    add_escaped(out, sentence, "%");
    buffer_add_char(out, '\n');
}

void annotations_add_workflow_commands(struct buffer *out, const json_t *result)
{
    const json_t *findings = json_object_get(result, "findings");
    bool blocks = !json_get_flag(result, "warn_only");
    size_t count = 0;

    for (size_t i = 0; i < json_array_size(findings) && count < MOST_MARKS; i++) {
        const json_t *finding = json_array_get(findings, i);
        bool is_regression = finding_is(finding, "regression");

        if (!is_regression && !finding_is(finding, "suspect"))
            continue;
        add_workflow_command(out, is_regression && blocks ? "error" : "warning", result, finding);
        count++;
    }
}

static char *line_note_marker(const json_t *result, const json_t *finding)
{
    AUTO_FREE char *fingerprint = report_finding_fingerprint(result, finding);

    return xasprintf("<!-- profduel finding=%s -->", fingerprint);
}

static int list_own_markers(struct api *api, struct strlist *markers, struct error *err)
{
    json_auto_t *notes = json_array();

    if (api_identify(api, err) < 0 ||
        api_list(api, api->run->forge->line_notes_path, notes, err) < 0)
        return -1;
    for (size_t i = 0; i < json_array_size(notes); i++)
        if (api_is_own(api, json_array_get(notes, i)))
            strlist_add(markers, comment_last_line(json_array_get(notes, i)));
    return 0;
}

static int post_line_note(struct api *api, const json_t *result, const json_t *finding,
                          const char *marker, struct error *err)
{
    struct source_line place = added_line(finding);
    AUTO_FREE char *markdown = report_finding_markdown(result, finding);
    AUTO_BUFFER body = {0};

    comment_add_text(&body, markdown);

    struct line_note note = {place.path, place.line, buffer_text(&body), marker};

    return api->run->forge->add_line_note(api, &note, err);
}

int annotations_post_line_notes(struct api *api, const json_t *result, struct error *err)
{
    const json_t *findings = json_object_get(result, "findings");
    AUTO_STRLIST posted = {0};
    size_t count = 0;
    int status = 0;

    for (size_t i = 0; i < json_array_size(findings) && count < MOST_MARKS; i++) {
        const json_t *finding = json_array_get(findings, i);
        AUTO_FREE char *marker = line_note_marker(result, finding);
        struct error refusal;

        if (!finding_is(finding, "regression") || !added_line(finding).path)
            continue;
        if (count++ == 0 && list_own_markers(api, &posted, err) < 0)
            return -1;
        if (strlist_has(&posted, marker))
            continue;
        strlist_add(&posted, marker);
        /* One line that the forge does not find in its diff must not cost the others theirs. */
        if (post_line_note(api, result, finding, marker, &refusal) < 0) {
            *err = refusal;
            status = -1;
        }
    }
    return status;
}
