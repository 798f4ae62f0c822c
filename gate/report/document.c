#include "gate/report/document.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "gate/report/format.h"
#include "util/secret.h"
#include "util/text.h"

#define LONGEST_TEXT_BYTES 2000

static json_t *redact_text(const char *text)
{
    AUTO_BUFFER redacted = {0};

    secret_add_redacted(&redacted, text);
    return json_from_text(buffer_text(&redacted));
}

static json_t *clean_text(const char *text)
{
    AUTO_BUFFER redacted = {0};
    AUTO_BUFFER line = {0};

    secret_add_redacted(&redacted, text);

    size_t kept = MIN_OF(redacted.length, LONGEST_TEXT_BYTES);

    while (kept > 0 && (redacted.data[kept] & 0xC0) == 0x80)
        kept--;
    text_add_printable(&line, buffer_text(&redacted), kept);
    if (kept < redacted.length)
        buffer_add_text(&line, "…");
    return json_string(buffer_text(&line));
}

static json_t *copy_with(const json_t *value, json_t *(*rewrite)(const char *text))
{
    if (json_is_string(value))
        return rewrite(json_string_value(value));

    json_t *copy = json_copy((json_t *)value);
    const char *key = NULL;
    json_t *member = NULL;
    size_t index = 0;

    json_array_foreach (value, index, member)
        json_array_set_new(copy, index, copy_with(member, rewrite));
    json_object_foreach ((json_t *)value, key, member)
        json_object_set_new(copy, key, copy_with(member, rewrite));
    return copy;
}

json_t *redact_json(const json_t *value)
{
    return copy_with(value, redact_text);
}

json_t *sanitize_json(const json_t *value)
{
    return copy_with(value, clean_text);
}

static bool is_regression(const json_t *finding)
{
    return text_equal(json_get_text(finding, "kind"), "regression");
}

/* Where no function of the repository's is to blame, a route tells the author most. */
static void put_route_first(json_t *findings)
{
    size_t first_route = SIZE_MAX;
    json_t *finding = NULL;
    size_t index = 0;

    json_array_foreach (findings, index, finding) {
        if (!is_regression(finding))
            continue;
        if (json_get_text(finding, "function") && !json_is_false(json_object_get(finding, "own")))
            return;
        if (json_get_text(finding, "route"))
            first_route = MIN_OF(first_route, index);
    }
    if (first_route == SIZE_MAX)
        return;
    json_array_insert(findings, 0, json_array_get(findings, first_route));
    json_array_remove(findings, first_route + 1);
}

static void reword_reason(json_t *explained)
{
    const char *rest = json_get_text(explained, "reason");
    AUTO_BUFFER reason = {0};

    /* An accepted cost's reason is the user's own text. */
    if (!rest || text_equal(json_get_text(explained, "kind"), "accepted"))
        return;
    for (const char *at; (at = strstr(rest, "the service")); rest = at + strlen("the service"))
        buffer_printf(&reason, "%.*sthe command", (int)(at - rest), rest);
    buffer_add_text(&reason, rest);
    json_put_text(explained, "reason", buffer_text(&reason));
}

/* The statistics call any workload a service. */
static void reword_for_command(json_t *result)
{
    json_t *finding = NULL;
    size_t index = 0;

    reword_reason(result);
    json_array_foreach (json_object_get(result, "findings"), index, finding)
        reword_reason(finding);
}

void document_init(struct document *document, const json_t *result)
{
    *document = (struct document){.original = result, .result = sanitize_json(result)};
    put_route_first(json_object_get(document->result, "findings"));
    if (is_plain_command(document))
        reword_for_command(document->result);
}

void document_release(struct document *document)
{
    json_decref(document->result);
    free(document->rows);
    arena_release(&document->arena);
}

struct document_row *document_add_row(struct document *document, enum row_kind kind,
                                      const char *format, ...)
{
    struct document_row *row =
        ARRAY_PUSH(document->rows, document->row_count, document->row_capacity);
    AUTO_BUFFER content = {0};
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&content, format, arguments);
    va_end(arguments);
    *row = (struct document_row){
        .kind = kind,
        .priority = document->priority,
        .content = arena_strdup(&document->arena, buffer_text(&content)),
    };
    return row;
}

void document_end_fold(struct document *document)
{
    if (document->rows[document->row_count - 1].kind == ROW_FOLD)
        document->row_count--;
    else
        document_add_row(document, ROW_FOLD_END, "%s", "");
}
