#include "gate/report/report.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "gate/report/format.h"
#include "gate/report/renderers.h"
#include "util/digest.h"
#include "util/escape.h"
#include "util/file.h"
#include "util/text.h"

static void json_render(struct document *document, UNUSED const struct report_style *style,
                        struct buffer *out)
{
    json_t *redacted = redact_json(document->original);

    escape_add_json(out, redacted);
    json_decref(redacted);
}

static const struct renderer {
    const char *name;
    const char *file_name;
    void (*render)(struct document *document, const struct report_style *style, struct buffer *out);
} renderers[] = {
    {"json", RESULT_FILE_NAME, json_render},
    {"text", "report.txt", terminal_render},
    {"markdown", "report.md", markdown_render},
    {"html", "report.html", html_render},
    {"svg", "flame.svg", svg_render},
    {"junit", "junit.xml", junit_render},
    {"codequality", "codequality.json", codequality_render},
    {"sarif", "report.sarif", sarif_render},
};

const char *report_format_name(size_t index)
{
    return index < ARRAY_LEN(renderers) ? renderers[index].name : NULL;
}

static int find_renderer(const char *name, const struct renderer **renderer, struct error *err)
{
    AUTO_STRLIST names = {0};

    for (size_t i = 0; i < ARRAY_LEN(renderers); i++) {
        if (text_equal(renderers[i].name, name)) {
            *renderer = &renderers[i];
            return 0;
        }
        strlist_add(&names, renderers[i].name);
    }

    AUTO_FREE char *known = strlist_join(&names, ", ");

    return error_set(err, "unknown format '%s': expected one of %s", name, known);
}

int report_check_format(const char *name, struct error *err)
{
    const struct renderer *renderer = NULL;

    return find_renderer(name, &renderer, err);
}

int report_render(const json_t *result, const char *format, const struct report_style *style,
                  struct buffer *out, struct error *err)
{
    const struct renderer *renderer = NULL;
    AUTO_DOCUMENT document = {0};

    if (find_renderer(format, &renderer, err) < 0)
        return -1;
    document_init(&document, result);
    renderer->render(&document, style, out);
    return 0;
}

int report_save(const json_t *result, const char *folder, struct error *err)
{
    const struct report_style plain = {0};

    if (folder_make(folder, err) < 0)
        return -1;
    for (size_t i = 0; i < ARRAY_LEN(renderers); i++) {
        AUTO_FREE char *path = path_join(folder, renderers[i].file_name);
        AUTO_BUFFER report = {0};

        if (report_render(result, renderers[i].name, &plain, &report, err) < 0 ||
            file_write(path, report.data, report.length, err) < 0)
            return -1;
    }
    return 0;
}

int report_remove(const char *folder, struct error *err)
{
    for (size_t i = 0; i < ARRAY_LEN(renderers); i++) {
        AUTO_FREE char *path = path_join(folder, renderers[i].file_name);

        if (unlink(path) < 0 && errno != ENOENT)
            return error_errno(err, "cannot remove '%s'", path);
    }
    return 0;
}

char *report_headline(const json_t *result)
{
    AUTO_DOCUMENT document = {0};

    document_init(&document, result);
    return inline_plain(format_headline(&document));
}

/* Starts a document with only that finding, and gives its cleaned copy. */
static const json_t *document_init_with_finding(struct document *document, const json_t *result,
                                                const json_t *finding)
{
    json_t *cleaned = sanitize_json(finding);

    document_init(document, result);
    json_object_set_new(document->result, "findings", json_pack("[o]", cleaned));
    return cleaned;
}

char *report_finding_sentence(const json_t *result, const json_t *finding)
{
    AUTO_DOCUMENT document = {0};

    finding = document_init_with_finding(&document, result, finding);
    return inline_plain(format_sentence(&document, finding));
}

char *report_finding_markdown(const json_t *result, const json_t *finding)
{
    AUTO_DOCUMENT document = {0};
    struct buffer out = {0};

    finding = document_init_with_finding(&document, result, finding);
    document_add_finding(&document, finding);

    const char *trailer = format_trailer(&document, finding);

    if (*trailer && finding_is(finding, "regression"))
        document_add_row(&document, ROW_PARAGRAPH,
                         "If it is intended, end a commit message with %s", trailer);
    markdown_add_rows(&document, &out);
    return buffer_detach(&out);
}

char *report_finding_fingerprint(const json_t *result, const json_t *finding)
{
    const char *function = json_get_text(finding, "function");
    const char *parts[] = {
        json_get_text(result, "service"),
        json_get_text(finding, "type"),
        function,
        json_get_text(finding, "route"),
        /* A function's rise may show as self cost in one run and as inclusive cost in the next. */
        json_get_text(finding, function ? "file" : "measure"),
    };
    AUTO_BUFFER identity = {0};

    for (size_t i = 0; i < ARRAY_LEN(parts); i++)
        buffer_add(&identity, parts[i] ? parts[i] : "", parts[i] ? strlen(parts[i]) + 1 : 1);
    return xstrdup(digest_sha256(identity.data, identity.length).hex);
}
