/* Access logs whose request line stands in quotes. What surrounds it tells the formats apart. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "replay/traffic/access_log.h"
#include "replay/traffic/http1.h"
#include "replay/traffic/timestamp.h"

enum { MOST_FIELDS = 40 };

struct field {
    char *text; /* with escapes undone */
    size_t length;
    char opener; /* '"', '[' or 0 */
};

struct fields {
    struct field items[MOST_FIELDS];
    size_t count;
    size_t time_at;
    size_t request_at;
};

/* Once only: what one escape yields never starts another. */
static char take_escape(const char **at, const char *end)
{
    static const char letters[] = "\"\\nrtbvf";
    const char *next = *at + 1;

    if (end - next > 2 && *next == 'x' && isxdigit((unsigned char)next[1]) &&
        isxdigit((unsigned char)next[2])) {
        *at = next + 3;
        return (char)strtol((char[]){next[1], next[2], 0}, NULL, 16);
    }

    const char *letter = next < end && *next ? strchr(letters, *next) : NULL;

    *at = next + (letter != NULL);
    return (char)(letter ? "\"\\\n\r\t\b\v\f"[letter - letters] : '\\');
}

/*
 * Envoy and AWS escape nothing, so a quote ends its field only before a space, or after the
 * protocol or a lone dash.
 */
static bool ends_quoted_field(const struct field *field, const char *quote, const char *end)
{
    return quote + 1 == end || isspace((unsigned char)quote[1]) ||
           (field->length == 1 && field->text[0] == '-');
}

static bool take_quoted(struct field *field, const char **at, const char *end, bool has_escapes)
{
    for ((*at)++; *at < end;) {
        if (**at == '"' && ends_quoted_field(field, *at, end)) {
            (*at)++;
            return true;
        }
        field->text[field->length++] =
            (char)(**at == '\\' && has_escapes ? take_escape(at, end) : *(*at)++);
    }
    return false;
}

static void take_bare(struct field *field, const char **at, const char *end)
{
    const char *closer = **at == '[' ? memchr(*at, ']', (size_t)(end - *at)) : NULL;

    if (closer && isdigit((unsigned char)(*at)[1]) && (closer + 1 == end || closer[1] != ':')) {
        field->opener = '[';
        field->length = (size_t)(closer - *at - 1);
        memcpy(field->text, *at + 1, field->length);
        *at = closer + 1;
        return;
    }
    while (*at < end && !isspace((unsigned char)**at))
        field->text[field->length++] = *(*at)++;
}

static bool is_iso_time(const struct field *field)
{
    return field->length > strlen("2000-01-01T") && field->text[4] == '-' &&
           timestamp_parse(field->text) > 0;
}

static bool is_time(const struct field *field)
{
    return is_iso_time(field) || (field->opener == '[' && timestamp_parse(field->text) > 0);
}

static bool is_envoy(const struct fields *fields)
{
    const struct field *time = &fields->items[fields->time_at];

    return time->opener == '[' && is_iso_time(time) && time->text[time->length - 1] == 'Z' &&
           fields->request_at == fields->time_at + 1;
}

/* Finds the request too: the first quoted field after the last time before it. */
static void split(struct fields *fields, const char *at, const char *end, struct arena *arena)
{
    char *out = arena_alloc(arena, (size_t)(end - at) + MOST_FIELDS, 1);

    fields->count = 0;
    fields->time_at = fields->request_at = MOST_FIELDS;
    while (fields->count < MOST_FIELDS) {
        struct field *field = &fields->items[fields->count];
        bool has_request = fields->request_at < MOST_FIELDS;

        while (at < end && isspace((unsigned char)*at))
            at++;
        if (at == end)
            return;
        *field = (struct field){.text = out, .opener = *at == '"' ? '"' : '\0'};
        if (field->opener && !has_request && fields->time_at < MOST_FIELDS)
            fields->request_at = fields->count;
        if (!field->opener)
            take_bare(field, &at, end);
        else if (!take_quoted(field, &at, end,
                              fields->request_at == MOST_FIELDS || !is_envoy(fields)))
            return;
        if (fields->request_at == MOST_FIELDS && is_time(field))
            fields->time_at = fields->count;
        out += field->length + 1;
        fields->count++;
    }
}

/* The text of the field that lies `offset` after the request; NULL if it is absent. */
static const char *field_at(const struct fields *fields, size_t offset, char opener)
{
    size_t index = fields->request_at + offset;

    if (index >= fields->count || fields->items[index].opener != opener)
        return NULL;
    return log_has_value(fields->items[index].text) ? fields->items[index].text : NULL;
}

static void add_header(struct request *request, const char *name, const char *value,
                       struct arena *arena)
{
    if (value)
        request_add_header(request, name, value, arena);
}

static int parse_status(const char *text)
{
    return text && strlen(text) <= 3 ? (int)http_parse_size(text) : 0;
}

/* STATUS FLAGS [Istio's three] RECEIVED SENT DURATION UPSTREAM "FORWARDED" "AGENT" "ID" "HOST" */
static void read_envoy(struct log_entry *entry, const struct fields *fields, struct arena *arena)
{
    enum { NUMBER_COUNT = 4, TO_USER_AGENT = 1, TO_AUTHORITY = 3 };
    const struct field *after = &fields->items[fields->request_at];
    size_t count = fields->count - fields->request_at;

    entry->request.status = parse_status(field_at(fields, 1, 0));
    for (size_t i = NUMBER_COUNT + 1; i + TO_AUTHORITY < count; i++) {
        if (after[i].opener == '"' && after[i + 1].opener == '"' && after[i + 2].opener == '"') {
            entry->body_size = http_parse_size(field_at(fields, i - NUMBER_COUNT, 0));
            add_header(&entry->request, "User-Agent", field_at(fields, i + TO_USER_AGENT, '"'),
                       arena);
            entry->request.host = field_at(fields, i + TO_AUTHORITY, '"');
            return;
        }
    }
}

/* TIME NAME CLIENT TARGET 3*DURATION STATUS TARGET_STATUS RECEIVED SENT "REQUEST" "AGENT" */
static bool read_load_balancer(struct log_entry *entry, const struct fields *fields,
                               struct arena *arena)
{
    enum { TIME_TO_STATUS = 7, TIME_TO_REQUEST = 11 };

    if (fields->items[fields->time_at].opener ||
        fields->request_at != fields->time_at + TIME_TO_REQUEST)
        return false;
    entry->request.status = parse_status(fields->items[fields->time_at + TIME_TO_STATUS].text);
    add_header(&entry->request, "User-Agent", field_at(fields, 1, '"'), arena);
    return true;
}

/* [SERVER:PORT] CLIENT IDENT USER [TIME] "REQUEST" STATUS SIZE ["REFERER" "AGENT"] */
static void read_common(struct log_entry *entry, const struct fields *fields, struct arena *arena)
{
    enum { WITH_SERVER_NAME = 4 };

    entry->request.status = parse_status(field_at(fields, 1, 0));
    add_header(&entry->request, "Referer", field_at(fields, 3, '"'), arena);
    add_header(&entry->request, "User-Agent", field_at(fields, 4, '"'), arena);
    /* A user's name may hold spaces, so the count of fields alone does not tell. */
    if (fields->time_at >= WITH_SERVER_NAME && log_has_value(fields->items[1].text) &&
        strpbrk(fields->items[1].text, ".:") && strcmp(fields->items[2].text, "-") == 0 &&
        !is_time(&fields->items[0]))
        entry->request.host = fields->items[0].text;
}

/* Custom formats may have no time, or other quoted fields between it and the request. */
static void find_stray_request(struct fields *fields)
{
    for (size_t i = 0; i + 1 < fields->count; i++) {
        if (fields->items[i].opener == '"' && strstr(fields->items[i].text, " HTTP/") &&
            parse_status(fields->items[i + 1].text) > 0) {
            fields->request_at = i;
            return;
        }
    }
}

bool log_parse_text(struct log_entry *entry, const char *line, size_t length, struct arena *arena)
{
    struct fields fields;

    split(&fields, line, line + length, arena);
    find_stray_request(&fields);
    if (fields.request_at >= fields.count)
        return false;

    struct field *request = &fields.items[fields.request_at];

    fields.time_at = fields.time_at < fields.count ? fields.time_at : 0;
    entry->request.time_ns = timestamp_parse(fields.items[fields.time_at].text);
    if (is_envoy(&fields))
        read_envoy(entry, &fields, arena);
    else if (!read_load_balancer(entry, &fields, arena))
        read_common(entry, &fields, arena);
    return http1_parse_request_line(&entry->request, request->text, request->length) ||
           entry->request.status > 0;
}
