#include "replay/traffic/scrub_text.h"

#include <ctype.h>
#include <string.h>

#include "replay/traffic/encoding.h"
#include "replay/traffic/raw_json.h"
#include "replay/traffic/sensitive.h"
#include "util/digest.h"
#include "util/text.h"

#define PLACEHOLDER "scrubbed-"
/* A JSON number stays a number. */
#define NUMBER_PLACEHOLDER "9000000"

enum {
    MOST_PLACES = 8,
    LONGEST_NAME = 100,
    DEEPEST_NESTING = 4,
    SHORTEST_UNMISTAKABLE = 12,
    LONGEST_REMEMBERED = 512
};

/* A text on its way from `at` to `out`. `depth` counts the encodings that it lies within. */
struct pass {
    struct scrubber *scrubber;
    struct buffer *out;
    const char *at;
    const char *end;
    int depth;
};

static void clean(struct pass *pass);

bool scrub_is_kept(const struct scrubber *scrubber, const char *name)
{
    return name_matches_any(name, &scrubber->rules.kept);
}

bool scrub_is_secret(const struct scrubber *scrubber, const char *name, const char *value,
                     size_t size)
{
    return (name_is_sensitive(name, value, size) ||
            name_matches_any(name, &scrubber->rules.chosen)) &&
           !scrub_is_kept(scrubber, name);
}

static bool is_placeholder(const char *value, size_t size, const char *prefix)
{
    size_t length = strlen(prefix);

    if (size <= length || memcmp(value, prefix, length) != 0)
        return false;
    while (length < size && isdigit((unsigned char)value[length]))
        length++;
    return length == size;
}

bool value_is_placeholder(const char *value, size_t size)
{
    return is_placeholder(value, size, PLACEHOLDER) ||
           is_placeholder(value, size, NUMBER_PLACEHOLDER);
}

void scrub_remember(struct scrubber *scrubber, const char *value, size_t size)
{
    if (size >= SHORTEST_UNMISTAKABLE && size <= LONGEST_REMEMBERED &&
        !value_is_placeholder(value, size))
        intern_add(&scrubber->remembered, value, size);
}

static uint32_t number_of(struct scrubber *scrubber, const char *place, const char *value,
                          size_t size)
{
    if (!value_is_placeholder(value, size)) {
        scrubber->replaced_count++;
        /* A cookie often holds a mere id, which the paths need as it is. */
        if (strcmp(place, "Cookie") != 0)
            scrub_remember(scrubber, value, size);
        if (scrubber->places.count < MOST_PLACES)
            strlist_addf_once(&scrubber->places, "%.*s", LONGEST_NAME, place);
    }
    if (size <= sizeof(struct digest))
        return intern_add(&scrubber->values, value, size) + 1;
    return intern_add_text(&scrubber->values, digest_sha256(value, size).hex) + 1;
}

void scrub_replace(struct scrubber *scrubber, struct buffer *out, const char *place,
                   const char *value, size_t size)
{
    if (size > 0)
        buffer_printf(out, PLACEHOLDER "%u", number_of(scrubber, place, value, size));
}

static bool is_remembered(const struct scrubber *scrubber, const char *start, const char *stop)
{
    size_t size = (size_t)(stop - start);

    return size >= SHORTEST_UNMISTAKABLE && size <= LONGEST_REMEMBERED &&
           intern_find(&scrubber->remembered, start, size) != INTERN_ABSENT;
}

static void copy_up_to(struct pass *pass, const char *stop)
{
    buffer_add(pass->out, pass->at, (size_t)(stop - pass->at));
    pass->at = stop;
}

static void replace_up_to(struct pass *pass, const char *stop, const char *place)
{
    scrub_replace(pass->scrubber, pass->out, place, pass->at, (size_t)(stop - pass->at));
    pass->at = stop;
}

static const char *find_any(const char *at, const char *end, const char *bytes)
{
    while (at < end && *at && !strchr(bytes, *at))
        at++;
    return at;
}

static const char *skip_spaces(const char *at, const char *end)
{
    while (at < end && isspace((unsigned char)*at))
        at++;
    return at;
}

/* Cleans a decoded value into `cleaned`, and tells whether that changed it. */
static bool clean_nested(const struct pass *outer, struct buffer *cleaned, const char *text,
                         size_t size)
{
    if (outer->depth == DEEPEST_NESTING || !text || size == 0)
        return false;
    clean(&(struct pass){outer->scrubber, cleaned, text, text + size, outer->depth + 1});
    return cleaned->length != size || memcmp(cleaned->data, text, size) != 0;
}

/* The value of name=value, which may itself be an encoded URL or JSON. */
static void clean_parameter(struct pass *pass, const char *name, const char *terminators)
{
    const char *stop = find_any(pass->at, pass->end, terminators);
    size_t size = (size_t)(stop - pass->at);
    AUTO_BUFFER value = {0};
    AUTO_BUFFER cleaned = {0};

    form_decode(&value, pass->at, size);
    if (scrub_is_secret(pass->scrubber, name, value.data, value.length)) {
        scrub_replace(pass->scrubber, pass->out, name, value.data, value.length);
        pass->at = stop;
    } else if (!scrub_is_kept(pass->scrubber, name) &&
               clean_nested(pass, &cleaned, value.data, value.length)) {
        text_add_url_encoded(pass->out, buffer_text(&cleaned), "");
        pass->at = stop;
    } else {
        copy_up_to(pass, stop);
    }
}

static const char *find_closing_quote(const char *opening, const char *end)
{
    const char *at = opening + 1;

    for (; at < end && *at != *opening; at++)
        at += *at == '\\' && at + 1 < end;
    return at;
}

static void replace_if_secret(struct pass *pass, const char *name, const char *start,
                              const char *stop)
{
    if (!scrub_is_secret(pass->scrubber, name, start, (size_t)(stop - start)))
        return;
    copy_up_to(pass, start);
    replace_up_to(pass, stop, name);
}

/* Just after a word: name=value, name="value", name: "value" or <name>value<. */
static void clean_field(struct pass *pass, const char *word, char before)
{
    const char *mark = pass->at + (*pass->at == '"' && pass->at + 1 < pass->end);
    const char *value = *mark == ':' ? skip_spaces(mark + 1, pass->end) : mark + 1;
    bool is_quoted = value < pass->end && (*value == '"' || *value == '\'');
    const char *tag_end = NULL;
    AUTO_BUFFER name = {0};

    if (before == '<')
        tag_end = memchr(mark, '>', MIN_OF((size_t)(pass->end - mark), LONGEST_NAME));
    if (!tag_end && *mark != '=' && *mark != ':')
        return;
    form_decode(&name, word, (size_t)(pass->at - word));
    if (tag_end && tag_end[-1] != '/') {
        replace_if_secret(pass, name.data, skip_spaces(tag_end + 1, pass->end),
                          find_any(skip_spaces(tag_end + 1, pass->end), pass->end, "<"));
    } else if (is_quoted) {
        replace_if_secret(pass, name.data, value + 1, find_closing_quote(value, pass->end));
    } else if (*pass->at == '=') {
        copy_up_to(pass, value);
        clean_parameter(pass, name.data, before == ';' ? "&;?/ \r\n" : "& \r\n");
    }
}

/* Just after a URL's scheme. */
static void clean_user_info(struct pass *pass)
{
    const char *start = pass->at + strlen("://");
    const char *stop = find_any(start, pass->end, "@/?# \r\n\"");

    if (stop == pass->end || *stop != '@')
        return;
    copy_up_to(pass, start);
    replace_up_to(pass, stop, "a URL's password");
}

static bool is_word_byte(char byte)
{
    return isalnum((unsigned char)byte) || (unsigned char)byte > 0x7F ||
           (byte && strchr("_-.%[]", byte));
}

static void clean_text(struct pass *pass)
{
    for (const char *start = pass->at; pass->at < pass->end;) {
        const char *word = pass->at;
        const char *stop = word;
        size_t token = token_length(word, (size_t)(pass->end - word));

        char before = (char)(word > start ? word[-1] : '\0');

        /* An XML tag's name may have a namespace. */
        while (stop < pass->end && (is_word_byte(*stop) || (before == '<' && *stop == ':')))
            stop++;
        if (token == 0 && is_remembered(pass->scrubber, word, stop))
            token = (size_t)(stop - word);
        if (token > 0) {
            replace_up_to(pass, word + token, "a token or key");
            continue;
        }
        copy_up_to(pass, MAX_OF(stop, word + 1));
        if (stop == word || stop == pass->end || stop - word > LONGEST_NAME)
            continue;
        if (pass->end - stop > 3 && memcmp(stop, "://", 3) == 0)
            clean_user_info(pass);
        else
            clean_field(pass, word, before);
    }
}

struct json_place {
    const char *key;        /* of the member that the walk is in */
    const char *secret_key; /* of a container whose every value is secret; else NULL */
    size_t secret_depth;
    size_t depth;
    struct arena arena;
};

static void clean_json_value(struct pass *pass, const struct json_place *place,
                             const struct raw_value *value, const char *stop)
{
    struct scrubber *scrubber = pass->scrubber;
    bool is_number = value->kind == RAW_LITERAL && !isalpha((unsigned char)*pass->at);
    bool is_open = (is_number || value->kind == RAW_STRING) && !scrub_is_kept(scrubber, place->key);
    const char *name = place->secret_key ? place->secret_key : place->key;
    AUTO_BUFFER cleaned = {0};

    if (is_open &&
        (place->secret_key || scrub_is_secret(scrubber, name, value->text, value->size))) {
        scrub_replace(scrubber, &cleaned, name, value->text, value->size);
        if (is_number)
            buffer_printf(pass->out, NUMBER_PLACEHOLDER "%s", cleaned.data + strlen(PLACEHOLDER));
        else
            buffer_printf(pass->out, "\"%s\"", buffer_text(&cleaned));
    } else if (is_open && !is_number && clean_nested(pass, &cleaned, value->text, value->size)) {
        raw_add_string(pass->out, cleaned.data, cleaned.length);
    } else {
        copy_up_to(pass, stop);
    }
    pass->at = stop;
}

static void follow_json_bracket(struct pass *pass, struct json_place *place)
{
    if (*pass->at == '{' || *pass->at == '[') {
        /* An "auth" object holds a user's name too, but better too much than too little. */
        if (!place->secret_key && scrub_is_secret(pass->scrubber, place->key, "", 0)) {
            place->secret_key = place->key;
            place->secret_depth = place->depth;
        }
        place->depth++;
    } else if ((*pass->at == '}' || *pass->at == ']') && place->depth > 0) {
        if (--place->depth == place->secret_depth)
            place->secret_key = NULL;
        place->key = "";
    }
    copy_up_to(pass, pass->at + 1);
}

/* Token by token, so that the layout stays. It stops before a member that is not JSON. */
static void clean_json(struct pass *pass)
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
            copy_up_to(pass, stop);
        } else {
            clean_json_value(pass, &place, value, stop);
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

static void clean(struct pass *pass)
{
    const char *first = skip_spaces(pass->at, pass->end);

    if (is_remembered(pass->scrubber, pass->at, pass->end))
        replace_up_to(pass, pass->end, "a token or key");
    else if (first < pass->end && (*first == '{' || *first == '['))
        clean_json(pass);
    clean_text(pass);
}

void scrub_inside(struct scrubber *scrubber, struct buffer *out, const char *text, size_t size)
{
    clean(&(struct pass){scrubber, out, text, text + size, 0});
}
