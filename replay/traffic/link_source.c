#include "replay/traffic/link_source.h"

#include <stdlib.h>
#include <string.h>

#include "replay/traffic/value_key.h"
#include "util/text.h"

enum { FIRST_ERROR = 400 };

static int score_as_new_id(const struct field *field, const char *captured)
{
    enum { SHALLOW = 8, OF_THE_SAME_FORM = 4 * SHALLOW };
    bool is_serial = http_parse_size(field->value) >= 0;
    int score = is_serial == (http_parse_size(captured) >= 0) ? OF_THE_SAME_FORM : 1;

    if (text_starts_with(field->place, "header:location>path:"))
        return is_serial || value_is_distinctive(field->value)
                   ? score + 2 * SHALLOW + (int)strtol(strrchr(field->place, ':') + 1, NULL, 10)
                   : 0;
    if (field->kind != FIELD_JSON || !name_is_of_id(field->name))
        return 0;
    score += SHALLOW + (strlen(field->name) <= strlen("uuid"));
    for (const char *at = field->place; *at; at++)
        score -= *at == '.' ? 2 : 0;
    return score;
}

static int score_as_token(const struct field *field)
{
    if (field->kind == FIELD_COOKIE || strcasestr(field->name, "srf") ||
        !value_is_distinctive(field->value))
        return 0;
    if (strcasestr(field->name, "access"))
        return 3;
    if (field_place_is_secret(field->place))
        return strcasestr(field->name, "refresh") ? 1 : 2;
    return field->kind == FIELD_TEXT;
}

const struct field *link_source_find(const struct field_list *fields, const char *from,
                                     const char *captured, int status)
{
    bool wants_id = strcmp(from, LINK_FROM_NEW_ID) == 0;
    const struct field *best = NULL;
    int best_score = 0;

    if (!wants_id && strcmp(from, LINK_FROM_TOKEN) != 0) {
        /* A row that this build has too may stand elsewhere in a list. */
        for (size_t i = 0; value_is_distinctive(captured) && i < fields->count; i++)
            if (fields->items[i].kind == FIELD_JSON &&
                strcmp(fields->items[i].value, captured) == 0)
                return &fields->items[i];
        return field_list_find(fields, from);
    }
    for (size_t i = 0; status < FIRST_ERROR && i < fields->count; i++) {
        const struct field *field = &fields->items[i];
        int score = wants_id ? score_as_new_id(field, captured) : score_as_token(field);

        if (score > best_score) {
            best = field;
            best_score = score;
        }
    }
    return best;
}
