#include "replay/traffic/scrub_audit.h"

#include <stdlib.h>
#include <string.h>

#include "replay/traffic/encoding.h"
#include "replay/traffic/personal_data.h"
#include "replay/traffic/scrub_pass.h"
#include "replay/traffic/sensitive.h"
#include "util/patterns.h"
#include "util/text.h"

enum { MOST_PLACES = 1000, MOST_LINES = 20, SHORTEST_SECRET = 12 };

static void count(struct scrub_audit *audit, const char *place)
{
    size_t known = audit->places.count;
    uint32_t number = known < MOST_PLACES ? intern_add_text(&audit->places, place)
                                          : intern_find_text(&audit->places, place);

    if (number == known)
        *ARRAY_PUSH(audit->counts, known, audit->capacity) = 0;
    if (number != INTERN_ABSENT)
        audit->counts[number]++;
}

static bool holds(enum personal_kind kind, const char *text)
{
    size_t size = strlen(text);

    for (size_t i = 0; i < size; i++)
        if ((i == 0 || strchr(" ,<=\"", text[i - 1])) && personal_length(kind, text + i, size - i))
            return true;
    return false;
}

/* gRPC's binary metadata holds its placeholder in base64. */
static bool holds_placeholder(const struct field *field)
{
    AUTO_BUFFER plain = {0};

    if (strstr(field->value, PLACEHOLDER))
        return true;
    return field->kind == FIELD_HEADER && text_ends_with(field->name, "-bin") &&
           base64_decode(&plain, field->value, strlen(field->value)) &&
           memmem(buffer_text(&plain), plain.length, PLACEHOLDER, strlen(PLACEHOLDER));
}

static bool looks_secret(const struct field *field)
{
    static const char *const tracing_headers[] = {
        "*trace*", "*request-id", "*correlation*", "x-b3-*", "baggage", "if-*", "etag", NULL};
    size_t size = strlen(field->value);

    if (size < SHORTEST_SECRET || value_is_uuid(field->value) || strstr(field->value, "://") ||
        *field->value == '/' || holds_placeholder(field) ||
        personal_is_stand_in(field->value, size) ||
        (field->kind == FIELD_HEADER && patterns_match(tracing_headers, field->name)))
        return false;
    return value_looks_generated(field->value, size) ||
           (value_looks_random(field->value, size) && !strchr(field->value, ':'));
}

static void check_field(struct scrub_audit *audit, const struct field *field)
{
    /* In a path, the name is a segment, and so may be a secret itself. */
    const char *name =
        value_is_distinctive(field->name) && field->kind == FIELD_PATH ? "{id}" : field->name;
    AUTO_FREE char *place = NULL;

    if (holds(PERSONAL_EMAIL, field->value))
        place = xstrdup("e-mail addresses, which --emails replaces");
    else if (holds(PERSONAL_IPV4, field->value) || holds(PERSONAL_IPV6, field->value))
        place = xstrdup("IP addresses, which --ip-addresses replaces");
    else if (looks_secret(field) && field->kind == FIELD_PATH)
        place = xasprintf("random-looking path segments after '%s/'", name);
    else if (looks_secret(field))
        place = xasprintf("random-looking values of '%s', which --field replaces", name);
    else if (field->kind != FIELD_PATH && name_is_ambiguous(name) &&
             strlen(field->value) >= SHORTEST_SECRET && !holds_placeholder(field))
        place = xasprintf("long values of '%s', which --field replaces", name);
    if (place)
        count(audit, place);
}

static void check_message(struct scrub_audit *audit, const struct request *message)
{
    field_list_read(&audit->fields, message);
    for (size_t i = 0; i < audit->fields.count; i++)
        check_field(audit, &audit->fields.items[i]);
}

void scrub_audit_add(struct scrub_audit *audit, const struct request *request)
{
    struct request response = response_as_message(&request->response);
    const char *forwarded = request_header(request, "X-Forwarded-For");

    if (forwarded)
        check_field(
            audit,
            &(struct field){.kind = FIELD_HEADER, .name = "x-forwarded-for", .value = forwarded});
    check_message(audit, request);
    check_message(audit, &response);
}

void scrub_audit_describe(const struct scrub_audit *audit, struct strlist *lines)
{
    AUTO_FREE bool *is_listed = xcalloc(audit->places.count + 1, sizeof(*is_listed));

    for (size_t line = 0; line < MIN_OF(audit->places.count, MOST_LINES); line++) {
        size_t best = audit->places.count;

        for (size_t i = 0; i < audit->places.count; i++)
            if (!is_listed[i] &&
                (best == audit->places.count || audit->counts[i] > audit->counts[best]))
                best = i;
        is_listed[best] = true;
        strlist_addf(lines, "%s: %zu", audit->places.keys[best].bytes, audit->counts[best]);
    }
    if (audit->places.count > MOST_LINES)
        strlist_addf(lines, "other places: %zu", audit->places.count - MOST_LINES);
}

void scrub_audit_release(struct scrub_audit *audit)
{
    intern_release(&audit->places);
    free(audit->counts);
    field_list_release(&audit->fields);
}
