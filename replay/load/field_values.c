#include "replay/load/field_values.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "replay/traffic/scrub.h"
#include "util/text.h"

struct range {
    const char *start;
    const char *end;
    uint64_t first;
    uint64_t count;
};

static bool find_range(struct range *range, const char *text)
{
    for (const char *at = text; (at = strchr(at, '{')); at++) {
        char *end = NULL;
        uint64_t first = (uint32_t)strtoul(at + 1, &end, 10);

        if (!isdigit((unsigned char)at[1]) || !text_starts_with(end, "..") ||
            !isdigit((unsigned char)end[2]))
            continue;

        uint64_t last = (uint32_t)strtoul(end + 2, &end, 10);

        *range = (struct range){at, end + 1, first, last - first + 1};
        if (*end == '}' && last >= first)
            return true;
    }
    return false;
}

/* NULL if the config has none for the field. */
static const char *value_for(struct field_values *values, const struct field *field)
{
    bool is_named =
        field->kind == FIELD_QUERY || field->kind == FIELD_FORM || field->kind == FIELD_JSON;
    struct range range;

    for (size_t i = 0; is_named && field->start && i < values->pairs->count; i += 2) {
        const char *value = values->pairs->items[i + 1];

        if (strcasecmp(values->pairs->items[i], field->name) != 0)
            continue;
        if (!find_range(&range, value))
            return value;

        uint32_t number = intern_add_text(&values->captured[i / 2], field->value);

        return arena_printf(&values->arena, "%.*s%ju%s", (int)(range.start - value), value,
                            (uintmax_t)(range.first + number % range.count), range.end);
    }
    return NULL;
}

static const char *fill(struct field_values *values, const char *text, size_t *size)
{
    AUTO_BUFFER out = {0};
    const char *done = text;

    for (size_t i = 0; i < values->fields.count; i++) {
        const struct field *field = &values->fields.items[i];
        bool is_here = (uintptr_t)field->start - (uintptr_t)text < *size && field->start >= done;
        const char *value = is_here ? value_for(values, field) : NULL;

        if (!value)
            continue;
        buffer_add(&out, done, (size_t)(field->start - done));
        field_encode(&out, field->encoding, value);
        done = field->start + field->size;
    }
    if (done == text)
        return text;
    buffer_add(&out, done, *size - (size_t)(done - text));
    *size = out.length;
    return arena_strndup(&values->arena, out.data, out.length);
}

static const struct field *find_scrubbed_password(struct field_values *values)
{
    for (size_t i = 0; i < values->fields.count; i++) {
        const struct field *field = &values->fields.items[i];

        if (field_is_password(field) && value_is_placeholder(field->value, strlen(field->value)) &&
            !header_pairs_find(values->pairs, field->name))
            return field;
    }
    return NULL;
}

/* A second login could end the session of a cookie, but it leaves a token alone. */
static bool can_stand_in(const struct login *login, const struct request *request)
{
    return login->path && login->body && login->token &&
           !text_starts_with(login->token, "cookie:") &&
           strcmp(login->method, request->method) == 0 && strcmp(login->path, request->target) == 0;
}

static void use_login_body(struct field_values *values, struct request *request)
{
    request->body = values->login->body;
    request->body_size = strlen(request->body);
    for (size_t i = 0; i < request->header_count; i++)
        if (strcasecmp(request->headers[i].name, "Content-Type") == 0)
            request->headers[i].value = header_pairs_find(&values->login->headers, "Content-Type");
}

void field_values_apply(struct field_values *values, struct request *request)
{
    size_t target_size = strlen(request->target);

    if (values->pairs->count == 0 && request->body_size == 0)
        return;
    if (!values->captured)
        values->captured = xcalloc(values->pairs->count / 2 + 1, sizeof(*values->captured));
    arena_release(&values->arena);
    field_list_read(&values->fields, request);

    const struct field *password = find_scrubbed_password(values);

    if (password && can_stand_in(values->login, request)) {
        use_login_body(values, request);
        return;
    }
    if (password && !values->unfilled)
        values->unfilled = xstrdup(password->name);
    request->target = fill(values, request->target, &target_size);
    request->body = fill(values, request->body, &request->body_size);
}

void field_values_release(struct field_values *values)
{
    for (size_t i = 0; values->captured && i < values->pairs->count / 2; i++)
        intern_release(&values->captured[i]);
    free(values->captured);
    free(values->unfilled);
    field_list_release(&values->fields);
    arena_release(&values->arena);
}
