/* Access logs whose request line stands in quotes. What surrounds it tells the formats apart. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "replay/traffic/access_log.h"
#include "replay/traffic/http1.h"
#include "replay/traffic/timestamp.h"
#include "util/text.h"

enum { MOST_FIELDS = 64 };

struct log_word {
    char *text; /* with escapes undone */
    size_t length;
    char opener; /* '"', '[' or 0 */
};

struct log_words {
    struct log_word items[MOST_FIELDS];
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
static bool ends_quoted_field(const struct log_word *field, const char *quote, const char *end)
{
    return quote + 1 == end || isspace((unsigned char)quote[1]) ||
           (field->length == 1 && field->text[0] == '-');
}

static bool take_quoted(struct log_word *field, const char **at, const char *end, bool has_escapes)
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

static void take_bare(struct log_word *field, const char **at, const char *end)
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

static bool is_iso_time(const struct log_word *field)
{
    return field->length > strlen("2000-01-01T") && field->text[4] == '-' &&
           timestamp_parse(field->text) > 0;
}

static bool is_time(const struct log_word *field)
{
    return is_iso_time(field) || (field->opener == '[' && timestamp_parse(field->text) > 0);
}

static bool is_envoy(const struct log_words *fields)
{
    const struct log_word *time = &fields->items[fields->time_at];

    return time->opener == '[' && is_iso_time(time) && time->text[time->length - 1] == 'Z' &&
           fields->request_at == fields->time_at + 1;
}

/* Finds the request too: the first quoted field after the last time before it. */
static void split(struct log_words *fields, const char *at, const char *end, struct arena *arena)
{
    char *out = arena_alloc(arena, (size_t)(end - at) + MOST_FIELDS, 1);

    fields->count = 0;
    fields->time_at = fields->request_at = MOST_FIELDS;
    while (fields->count < MOST_FIELDS) {
        struct log_word *field = &fields->items[fields->count];
        bool has_request = fields->request_at < MOST_FIELDS;

        while (at < end && isspace((unsigned char)*at))
            at++;
        if (at == end)
            return;
        *field = (struct log_word){.text = out, .opener = *at == '"' ? '"' : '\0'};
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
static const char *field_at(const struct log_words *fields, size_t offset, char opener)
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

/* STATUS FLAGS [Istio's three] RECEIVED SENT DURATION UPSTREAM "FORWARDED" "AGENT" "ID" "HOST" */
static void read_envoy(struct log_entry *entry, const struct log_words *fields, struct arena *arena)
{
    enum { NUMBER_COUNT = 4, TO_USER_AGENT = 1, TO_AUTHORITY = 3 };
    const struct log_word *after = &fields->items[fields->request_at];
    size_t count = fields->count - fields->request_at;

    entry->request.status = http_parse_status(field_at(fields, 1, 0));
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
static bool read_load_balancer(struct log_entry *entry, const struct log_words *fields,
                               struct arena *arena)
{
    enum { TIME_TO_STATUS = 7, TIME_TO_REQUEST = 11 };

    if (fields->items[fields->time_at].opener ||
        fields->request_at != fields->time_at + TIME_TO_REQUEST)
        return false;
    entry->request.status = http_parse_status(fields->items[fields->time_at + TIME_TO_STATUS].text);
    add_header(&entry->request, "User-Agent", field_at(fields, 1, '"'), arena);
    return true;
}

/* [SERVER:PORT] CLIENT IDENT USER [TIME] "REQUEST" STATUS SIZE ["REFERER" "AGENT"] */
static void read_common(struct log_entry *entry, const struct log_words *fields,
                        struct arena *arena)
{
    enum { WITH_SERVER_NAME = 4 };

    entry->request.status = http_parse_status(field_at(fields, 1, 0));
    add_header(&entry->request, "Referer", field_at(fields, 3, '"'), arena);
    add_header(&entry->request, "User-Agent", field_at(fields, 4, '"'), arena);
    /* A user's name may hold spaces, so the count of fields alone does not tell. */
    if (fields->time_at >= WITH_SERVER_NAME && log_has_value(fields->items[1].text) &&
        strpbrk(fields->items[1].text, ".:") && strcmp(fields->items[2].text, "-") == 0 &&
        !is_time(&fields->items[0]))
        entry->request.host = fields->items[0].text;
}

static bool is_host_name(const char *text)
{
    size_t length = strcspn(text, ":");
    const char *dot = memrchr(text, '.', length);

    for (size_t i = 0; i < length; i++)
        if (!isalnum((unsigned char)text[i]) && text[i] != '-' && text[i] != '.')
            return false;
    return dot && islower((unsigned char)dot[1]) && islower((unsigned char)text[length - 1]);
}

/* CLIENT [TIME] FRONTEND BACKEND/SERVER 5*TIMER STATUS ... {HOST|...} "REQUEST" */
static bool read_haproxy(struct log_entry *entry, const struct log_words *fields,
                         struct arena *arena)
{
    enum { TIME_TO_TIMERS = 3 };
    size_t at = fields->time_at + TIME_TO_TIMERS;

    if (at + 1 >= fields->request_at || !text_matches("*/*/*/*/*", fields->items[at].text))
        return false;
    entry->request.status = http_parse_status(fields->items[at + 1].text);
    while (at < fields->request_at && *fields->items[at].text != '{')
        at++;
    if (at < fields->request_at) {
        const char *first = fields->items[at].text + 1;
        const char *host = arena_strndup(arena, first, strcspn(first, "|}"));

        entry->request.host = is_host_name(host) ? host : NULL;
    }
    return true;
}

static const char *labelled_value(const struct log_word *field, const char *labels,
                                  struct arena *arena)
{
    const char *equals = field->opener ? NULL : memchr(field->text, '=', field->length);
    size_t length = equals ? (size_t)(equals - field->text) : 0;

    if (!equals || !http_list_has(labels, arena_strndup(arena, field->text, length)))
        return NULL;

    const char *value = field->text + length + 1;

    value += *value == '"';
    return arena_strndup(arena, value, strcspn(value, "\","));
}

static bool is_status(const struct log_word *field)
{
    return field->length == 3 && *field->text >= '1' && *field->text <= '5' &&
           http_parse_status(field->text) > 0;
}

/* A custom format may label the status and the host, or have them elsewhere on the line. */
static void read_stray_fields(struct log_entry *entry, const struct log_words *fields,
                              struct arena *arena)
{
    struct request *request = &entry->request;
    size_t next = fields->request_at + 1;
    /* A dash in the status's place must not be made up for by the size. */
    bool seeks_status =
        !request->status && (next == fields->count || log_has_value(fields->items[next].text));
    int nearest = 0;

    for (size_t step = 1; step < fields->count; step++) {
        size_t i = (fields->request_at + step) % fields->count;
        const struct log_word *field = &fields->items[i];
        const char *status = labelled_value(field, "status, status_code, code", arena);
        const char *host = labelled_value(field, "host, http_host, vhost, server_name", arena);

        if (!request->status)
            request->status = http_parse_status(status);
        if (seeks_status && !nearest && is_status(field))
            nearest = http_parse_status(field->text);
        /* Before the time, a name may be the client's. */
        if (!host && i > fields->time_at && i < fields->request_at && is_host_name(field->text))
            host = field->text;
        if (!request->host && log_has_value(host))
            request->host = host;
    }
    request->status = request->status ? request->status : nearest;
}

static bool is_request_line(const struct log_word *field)
{
    return field->opener == '"' && strstr(field->text, " HTTP/");
}

/* Custom formats may have no time, or other quoted fields between it and the request. */
static void find_stray_request(struct log_words *fields)
{
    for (size_t i = 0; i + 1 < fields->count; i++) {
        if (is_request_line(&fields->items[i]) &&
            http_parse_status(fields->items[i + 1].text) > 0) {
            fields->request_at = i;
            return;
        }
    }
    if (fields->request_at >= fields->count || is_request_line(&fields->items[fields->request_at]))
        return;
    for (size_t i = fields->count; i-- > fields->request_at;)
        if (is_request_line(&fields->items[i]) && !text_ends_with(fields->items[i - 1].text, ":"))
            fields->request_at = i;
}

/* Development servers colour the request line by its status. */
static void strip_colours(struct log_word *field)
{
    for (char *at = field->text; (at = strstr(at, "\x1B["));) {
        size_t length = 2 + strspn(at + 2, "0123456789;");

        if (at[length++] != 'm')
            return;
        field->length -= length;
        memmove(at, at + length, field->length - (size_t)(at - field->text) + 1);
    }
}

bool log_parse_text(struct log_entry *entry, const char *line, size_t length, struct arena *arena)
{
    struct log_words fields;

    split(&fields, line, line + length, arena);
    find_stray_request(&fields);
    if (fields.request_at >= fields.count)
        return false;

    struct log_word *request = &fields.items[fields.request_at];

    fields.time_at = fields.time_at < fields.count ? fields.time_at : 0;
    entry->request.time_ns = timestamp_parse(fields.items[fields.time_at].text);
    strip_colours(request);

    bool has_request = http1_parse_request_line(&entry->request, request->text, request->length);

    if (is_envoy(&fields)) {
        read_envoy(entry, &fields, arena);
    } else if (!read_haproxy(entry, &fields, arena) && !read_load_balancer(entry, &fields, arena)) {
        read_common(entry, &fields, arena);
        if (has_request)
            read_stray_fields(entry, &fields, arena);
    }
    return has_request || entry->request.status > 0;
}
