/* Kinds of finding, names and places. */
#include "gate/report/format.h"

#include <math.h>
#include <string.h>

#include "gate/git/repo.h"
#include "gate/report/short_name.h"
#include "util/clock.h"
#include "util/text.h"

#define LARGEST_LINE_NUMBER 1e9

static const struct finding_style kind_table[] = {
    {"regression", "Regression", TONE_BAD}, {"suspect", "Suspect", TONE_DOUBT},
    {"accepted", "Accepted", TONE_NEUTRAL}, {"improvement", "Improvement", TONE_GOOD},
    {"moved", "Moved", TONE_NEUTRAL},
};

const char *inherited_text(const struct document *document, const json_t *measured, const char *key)
{
    const char *own = json_get_text(measured, key);

    return own ? own : json_get_text(document->result, key);
}

bool finding_is(const json_t *finding, const char *kind)
{
    return text_equal(json_get_text(finding, "kind"), kind);
}

const struct finding_style *finding_style_of(const json_t *finding)
{
    for (size_t i = 0; i < ARRAY_LEN(kind_table); i++)
        if (finding_is(finding, kind_table[i].name))
            return &kind_table[i];
    return NULL;
}

bool finding_has_exemption(const json_t *finding, const char *name)
{
    return text_equal(json_get_text(finding, "exemption"), name);
}

bool is_library_code(const json_t *located)
{
    return json_is_false(json_object_get(located, "own"));
}

bool is_plain_command(const struct document *document)
{
    return text_equal(json_get_text(json_object_get(document->result, "run"), "mode"), "command");
}

const char *format_workload(const struct document *document)
{
    return is_plain_command(document) ? "command" : "service";
}

const char *format_work_unit(const struct document *document)
{
    const char *unit = json_get_text(json_object_get(document->result, "run"), "unit");

    if (is_plain_command(document) || text_equal(unit, "run"))
        return "run";
    return text_equal(unit, "operation") ? "operation" : "request";
}

unsigned finding_line_number(const json_t *object, const char *key)
{
    double line = json_get_number(object, key);

    return line >= 1 && line <= LARGEST_LINE_NUMBER ? (unsigned)line : 0;
}

unsigned hunk_first_changed_line(const json_t *hunk)
{
    unsigned latest = 0;
    json_t *line = NULL;
    size_t index = 0;

    json_array_foreach (json_object_get(hunk, "lines"), index, line) {
        latest = MAX_OF(latest, finding_line_number(line, "new"));
        if (text_equal(json_get_text(line, "kind"), "+"))
            break;
    }
    return latest;
}

const char *format_name(struct document *document, const char *name)
{
    return document_printf(document, CODE("%s"),
                           name && *name ? short_name(&document->arena, name) : "?");
}

const char *format_url(struct document *document, const char *url)
{
    AUTO_BUFFER encoded = {0};

    if (!url || !(text_starts_with(url, "https://") || text_starts_with(url, "http://")))
        return NULL;
    text_add_url_encoded(&encoded, url, ":/?=&%#+,");
    return arena_strdup(&document->arena, buffer_text(&encoded));
}

bool path_is_inside(const char *file)
{
    return file && file[0] && file[0] != '/' && !text_starts_with(file, "../") &&
           !strstr(file, "/../");
}

const char *format_place(struct document *document, const char *file, unsigned line,
                         bool in_repository)
{
    const json_t *forge = json_object_get(document->result, "forge");
    const char *blob_url = format_url(document, json_get_text(forge, "blob_url"));
    AUTO_BUFFER path = {0};

    if (!file || !*file)
        return "";

    const char *label =
        short_name(&document->arena, line ? document_printf(document, "%s:%u", file, line) : file);

    if (!blob_url || !in_repository || !path_is_inside(file))
        return document_printf(document, CODE("%s"), label);
    text_add_url_encoded(&path, file, "/");
    if (line)
        buffer_printf(&path, "#L%u", line);
    return document_printf(document, LINK("%s/%s", "%s"), blob_url, buffer_text(&path), label);
}

const char *format_location(struct document *document, const json_t *located)
{
    return format_place(document, json_get_text(located, "file"),
                        finding_line_number(located, "line"),
                        json_get_flag(located, "in_repository"));
}

const char *format_commit(struct document *document, const char *id)
{
    if (!id || strspn(id, "0123456789abcdef") < SHORT_ID_LENGTH)
        return format_name(document, id);
    return document_printf(document, CODE("%.*s"), SHORT_ID_LENGTH, id);
}

const char *format_baseline(struct document *document)
{
    const json_t *production = json_object_get(document->result, "production");
    const char *commit = json_get_text(production, "commit");
    double age_seconds = json_get_number(production, "age_seconds");
    double behind = json_get_number(production, "behind");
    const char *age = "";
    const char *distance = "";

    if (!commit)
        return "";
    if (age_seconds >= 0)
        age = document_printf(document, ", %s old",
                              units_duration(fmax(1, round(age_seconds)) * NS_PER_SECOND).text);
    if (behind == 0)
        distance = ", the base commit itself";
    else if (behind > 0)
        distance = document_printf(document, ", %s commit%s behind the base",
                                   units_count(behind).text, behind == 1 ? "" : "s");
    return document_printf(document, "Production baseline: %s%s%s.",
                           format_commit(document, commit), distance, age);
}
