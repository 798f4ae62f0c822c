#include <ctype.h>
#include <string.h>

#include "replay/traffic/personal_data.h"
#include "replay/traffic/raw_json.h"
#include "replay/traffic/scrub_pass.h"
#include "replay/traffic/scrub_text.h"
#include "replay/traffic/sensitive.h"
#include "util/text.h"

enum { LONGEST_PAIR = 2048, DEEPEST_PAIR = 32 };

struct json_place {
    const char *key;        /* of the member that the walk is in */
    const char *secret_key; /* of a container whose every value is secret; else NULL */
    size_t secret_depth;
    size_t depth;
    const char *pair_names[DEEPEST_PAIR]; /* by depth, the secret that the object's "value" holds */
    const char *pair_value;               /* where the second of ["password", "x"] starts */
    struct arena arena;
};

/* The name that makes all of the present member secret; or NULL. */
static const char *find_inherited_name(const struct json_place *place)
{
    if (place->secret_key)
        return place->secret_key;
    return place->depth < DEEPEST_PAIR && place->pair_names[place->depth] &&
                   field_is_pair_value(place->key)
               ? place->pair_names[place->depth]
               : NULL;
}

/* Looks ahead in the object that opens here, since the name may follow the value. */
static const char *find_pair_name(const struct pass *pass, struct arena *arena)
{
    size_t size = MIN_OF((size_t)(pass->end - pass->at), LONGEST_PAIR);
    struct raw_parser parser = {.at = pass->at + 1, .end = pass->at + size};
    const char *name = NULL;

    for (const char *key; !name && (key = raw_take_key(&parser)); raw_take(&parser, ',')) {
        if (!field_is_pair_name(key) || raw_peek(&parser) != '"') {
            if (!raw_skip_value(&parser))
                break;
            continue;
        }
        name = raw_text(raw_take_value(&parser, arena));
        if (name && !scrub_is_secret(pass->scrubber, name, "", 0))
            name = NULL;
    }
    raw_parser_release(&parser);
    return name;
}

/* For an array that opens here: notes a pair such as ["password", "x"]. */
static void find_array_pair(const struct pass *pass, struct json_place *place)
{
    size_t size = MIN_OF((size_t)(pass->end - pass->at), LONGEST_PAIR);
    struct raw_parser parser = {.at = pass->at + 1, .end = pass->at + size};
    const char *name =
        raw_peek(&parser) == '"' ? raw_text(raw_take_value(&parser, &place->arena)) : NULL;

    if (name && raw_take(&parser, ',') && raw_peek(&parser) == '"') {
        const char *second = parser.at;

        if (raw_skip_value(&parser) && raw_peek(&parser) == ']' &&
            scrub_is_secret(pass->scrubber, name, "", 0))
            place->pair_value = second;
    }
    raw_parser_release(&parser);
}

static bool opens_recovery_phrase(const struct pass *pass)
{
    static const char separators[] = "[\", \t\r\n";
    const char *at = pass->at;

    while (at < pass->end && at - pass->at < LONGEST_NAME && *at && strchr(separators, *at))
        at++;
    return *pass->at == '[' && recovery_phrase_length(at, (size_t)(pass->end - at), separators + 1);
}

static void clean_json_value(struct pass *pass, const struct json_place *place,
                             const struct raw_value *value, const char *stop)
{
    struct scrubber *scrubber = pass->scrubber;
    bool is_number = value->kind == RAW_LITERAL && !isalpha((unsigned char)*pass->at);
    bool is_open = (is_number || value->kind == RAW_STRING) && !scrub_is_kept(scrubber, place->key);
    const char *inherited = pass->at == place->pair_value ? "a pair" : find_inherited_name(place);
    const char *name = inherited ? inherited : place->key;
    bool is_card = is_number && value->size > 0 &&
                   personal_length(PERSONAL_CARD, value->text, value->size) == value->size;
    AUTO_BUFFER cleaned = {0};

    if (is_open &&
        (inherited || is_card || scrub_is_secret(scrubber, name, value->text, value->size))) {
        scrub_replace(scrubber, &cleaned, name, value->text, value->size);
        if (is_number && isdigit((unsigned char)*buffer_text(&cleaned)))
            buffer_add_text(pass->out, cleaned.data);
        else if (is_number && text_starts_with(buffer_text(&cleaned), PLACEHOLDER))
            buffer_printf(pass->out, NUMBER_PLACEHOLDER "%s", cleaned.data + strlen(PLACEHOLDER));
        else
            buffer_printf(pass->out, "\"%s\"", buffer_text(&cleaned));
    } else if (is_open && !is_number &&
               pass_clean_nested(pass, &cleaned, value->text, value->size)) {
        raw_add_string(pass->out, cleaned.data, cleaned.length);
    } else {
        pass_copy_up_to(pass, stop);
    }
    pass->at = stop;
}

static void follow_json_bracket(struct pass *pass, struct json_place *place)
{
    if (*pass->at == '{' || *pass->at == '[') {
        /* An "auth" object holds a user's name too, but better too much than too little. */
        if (!place->secret_key &&
            (scrub_is_secret(pass->scrubber, place->key, "", 0) || find_inherited_name(place) ||
             (opens_recovery_phrase(pass) && !scrub_is_kept(pass->scrubber, place->key)))) {
            place->secret_key = place->key;
            place->secret_depth = place->depth;
        }
        if (++place->depth < DEEPEST_PAIR)
            place->pair_names[place->depth] =
                *pass->at == '{' ? find_pair_name(pass, &place->arena) : NULL;
        if (*pass->at == '[')
            find_array_pair(pass, place);
    } else if ((*pass->at == '}' || *pass->at == ']') && place->depth > 0) {
        if (--place->depth == place->secret_depth)
            place->secret_key = NULL;
        place->key = "";
    }
    pass_copy_up_to(pass, pass->at + 1);
}

/* Just after a value: as in ["--password", "x"], a secret option makes the next one secret. */
static void note_option(const struct pass *pass, struct json_place *place,
                        const struct raw_value *value)
{
    struct raw_parser parser = {.at = pass->at, .end = pass->end};

    if (value->kind == RAW_STRING && text_starts_with(value->text, "--") &&
        !strpbrk(value->text, "= ") && raw_take(&parser, ',') && raw_peek(&parser) == '"' &&
        parser.end - parser.at > 1 && parser.at[1] != '-' &&
        scrub_is_secret(pass->scrubber, value->text, "", 0))
        place->pair_value = parser.at;
    raw_parser_release(&parser);
}

void pass_clean_json(struct pass *pass)
{
    struct json_place place = {.key = ""};
    struct raw_parser parser = {.end = pass->end};
    const char *open_key = NULL; /* copied, and still without its value */

    while (pass->at < pass->end) {
        if (*pass->at && strchr("{}[],: \t\r\n", *pass->at)) {
            open_key = *pass->at == '{' || *pass->at == '[' ? NULL : open_key;
            follow_json_bracket(pass, &place);
            continue;
        }
        parser.at = pass->at;

        const struct raw_value *value = raw_take_value(&parser, &place.arena);
        const char *stop = parser.at;

        if (!value || (value->kind == RAW_LITERAL && !strchr("-0123456789tfn", *pass->at)) ||
            raw_peek(&parser) == '=')
            break;
        if (raw_peek(&parser) == ':' && value->text) {
            place.key = value->text;
            open_key = pass->at;
            pass_copy_up_to(pass, stop);
        } else {
            clean_json_value(pass, &place, value, stop);
            note_option(pass, &place, value);
            open_key = NULL;
        }
    }
    if (open_key) {
        buffer_set_length(pass->out, pass->out->length - (size_t)(pass->at - open_key));
        pass->at = open_key;
    }
    raw_parser_release(&parser);
    arena_release(&place.arena);
}
