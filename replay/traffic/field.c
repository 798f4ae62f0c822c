#include "replay/traffic/field.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "replay/traffic/encoding.h"
#include "replay/traffic/raw_json.h"
#include "replay/traffic/sensitive.h"
#include "util/patterns.h"
#include "util/text.h"

enum {
    MOST_FIELDS = 4096,
    LONGEST_VALUE = 8192,
    LONGEST_NAME = 100,
    DEEPEST_JSON = 16,
    LONGEST_TAG = 16 * 1024,
};

static const char *const kind_names[FIELD_KIND_COUNT] = {
    [FIELD_PATH] = "path",     [FIELD_QUERY] = "query", [FIELD_HEADER] = "header",
    [FIELD_COOKIE] = "cookie", [FIELD_FORM] = "form",   [FIELD_JSON] = "json",
    [FIELD_HTML] = "html",     [FIELD_TEXT] = "text",
};

/* Where fields go, and the field whose value is being read for more. */
struct scope {
    struct field_list *list;
    const char *outer_place; /* NULL in the message itself */
    size_t first;            /* of the fields that were found in this scope */
    bool is_decoded;         /* the text is a copy, so its positions mean nothing */
};

bool value_is_distinctive(const char *value)
{
    enum { SHORTEST_WITH_DIGIT = 8, SHORTEST_WITHOUT = 16, FEW = 3 };
    size_t length = strlen(value);
    size_t digits = 0;
    size_t lower = 0;
    size_t upper = 0;

    for (const unsigned char *at = (const unsigned char *)value; *at; at++) {
        if (!isgraph(*at) || *at == '@')
            return false;
        digits += isdigit(*at) != 0;
        lower += islower(*at) != 0;
        upper += isupper(*at) != 0;
    }
    /* Dates, prices and addresses coincide often. */
    if (lower + upper == 0 && digits < length && length < SHORTEST_WITHOUT)
        return false;
    return digits > 0 ? length >= SHORTEST_WITH_DIGIT
                      : length >= SHORTEST_WITHOUT && lower > FEW && upper > FEW;
}

bool field_place_is_valid(const char *place)
{
    for (size_t i = 0; i < FIELD_KIND_COUNT; i++) {
        const char *rest = text_after(place, kind_names[i]);

        if (rest && *rest == ':')
            return !strpbrk(rest, " \t\r\n");
    }
    return false;
}

bool field_place_is_secret(const char *place)
{
    AUTO_FREE char *name = xstrndup(place, strcspn(place, "#"));

    return text_starts_with(place, "cookie:") || name_is_sensitive(name, "", 0);
}

bool field_is_password(const struct field *field)
{
    return field->kind != FIELD_PATH && (strcasestr(field->name, "passw") ||
                                         http_list_has("pass, pwd, client_secret", field->name));
}

static bool is_full(const struct scope *scope)
{
    return scope->list->count >= MOST_FIELDS;
}

static const char *name_place(const struct scope *scope, const struct field *field,
                              const char *label)
{
    size_t repeats = 0;
    AUTO_BUFFER place = {0};

    if (scope->outer_place)
        buffer_printf(&place, "%s>", scope->outer_place);
    buffer_add_text(&place, kind_names[field->kind]);
    buffer_add_char(&place, ':');
    text_add_url_encoded(&place, label, "[]$:");
    for (size_t i = scope->first; field->kind != FIELD_JSON && i < scope->list->count; i++) {
        const char *rest = text_after(scope->list->items[i].place, place.data);

        repeats += rest && (!*rest || (*rest == '#' && !strchr(rest, '>')));
    }
    if (repeats > 0)
        buffer_printf(&place, "#%zu", repeats + 1);
    return arena_strdup(&scope->list->arena, place.data);
}

/* Gives the field's place, or NULL if it is left out. */
static const char *add_field(const struct scope *scope, struct field field, const char *label)
{
    struct field_list *list = scope->list;

    if (is_full(scope) || !*field.value || strlen(field.name) > LONGEST_NAME)
        return NULL;
    field.place = name_place(scope, &field, label);
    field.parent = field.parent ? field.parent : "";
    field.start = scope->is_decoded ? NULL : field.start;
    if (field.size <= LONGEST_VALUE)
        *ARRAY_PUSH(list->items, list->count, list->capacity) = field;
    return field.place;
}

static const char *copy(const struct scope *scope, const char *start, const char *end)
{
    return arena_strndup(&scope->list->arena, start, (size_t)(end - start));
}

static const char *decode(const struct scope *scope, const char *start, const char *end,
                          bool plus_is_space)
{
    AUTO_BUFFER decoded = {0};

    (plus_is_space ? form_decode : percent_decode)(&decoded, start, (size_t)(end - start));
    return arena_strdup(&scope->list->arena, buffer_text(&decoded));
}

static const char *find_any(const char *at, const char *end, const char *bytes)
{
    while (at < end && (!*at || !strchr(bytes, *at)))
        at++;
    return at;
}

/* The pairs of a query, a form or a Cookie header. */
static void read_pairs(const struct scope *scope, enum field_kind kind, const char *at,
                       const char *end)
{
    while (at < end && !is_full(scope)) {
        const char *stop = find_any(at, end, kind == FIELD_COOKIE ? ";" : "&");
        const char *equals = find_any(at, stop, "=");

        while (at < equals && *at == ' ')
            at++;
        if (equals < stop) {
            struct field field = {.kind = kind,
                                  .name = decode(scope, at, equals, true),
                                  .value = decode(scope, equals + 1, stop, kind != FIELD_COOKIE),
                                  .start = equals + 1,
                                  .size = (size_t)(stop - equals - 1),
                                  .encoding = kind == FIELD_COOKIE ? FIELD_VERBATIM
                                                                   : FIELD_PERCENT_ENCODED};

            add_field(scope, field, field.name);
        }
        at = stop < end ? stop + 1 : end;
    }
}

static const char *cut_extension(const char *segment, const char *end)
{
    enum { LONGEST_EXTENSION = 5 };
    const char *at = end;

    if (find_any(segment, end, "@%") < end)
        return end;
    while (at > segment && end - at < LONGEST_EXTENSION && islower((unsigned char)at[-1]))
        at--;
    return at < end && at - 1 > segment && at[-1] == '.' ? at - 1 : end;
}

static void read_url(const struct scope *scope, const char *url, const char *end)
{
    const char *fragment = find_any(url, end, "#");
    const char *query = find_any(url, fragment, "?");
    const char *authority = memmem(url, (size_t)(query - url), "://", 3);
    const char *at = find_any(authority && *url != '/' ? authority + 3 : url, query, "/");
    const char *previous = "";

    for (size_t number = 1; at < query && !is_full(scope); number++) {
        const char *segment = at + 1;
        const char *stop = cut_extension(segment, find_any(segment, query, "/;"));
        struct field field = {.kind = FIELD_PATH,
                              .name = previous,
                              .value = decode(scope, segment, stop, false),
                              .start = segment,
                              .size = (size_t)(stop - segment),
                              .encoding = FIELD_PERCENT_ENCODED};

        add_field(scope, field, arena_printf(&scope->list->arena, "%zu", number));
        previous = strlen(field.value) > LONGEST_NAME ? "" : field.value;
        at = find_any(segment, query, "/");
    }
    if (query < fragment)
        read_pairs(scope, FIELD_QUERY, query + 1, fragment);
}

static bool is_word_byte(char byte)
{
    return isalnum((unsigned char)byte) || byte == '-' || byte == '_' || byte == '.';
}

static void read_words(const struct scope *scope, const char *at, const char *end)
{
    const char *name = at;
    const char *name_end = at;

    while (at < end && !is_full(scope)) {
        const char *word = at;

        while (at < end && is_word_byte(*at))
            at++;
        if (at == word) {
            at++;
            continue;
        }

        AUTO_FREE char *value = xstrndup(word, (size_t)(at - word));

        if (value_is_distinctive(value)) {
            struct field field = {.kind = FIELD_TEXT,
                                  .name = copy(scope, name, name_end),
                                  .value = copy(scope, word, at),
                                  .start = word,
                                  .size = (size_t)(at - word)};

            add_field(scope, field, field.name);
        } else if (at - word <= LONGEST_NAME) {
            name = word;
            name_end = at;
        }
    }
}

static bool is_url(const char *text)
{
    return (*text == '/' || text_starts_with(text, "http://") ||
            text_starts_with(text, "https://")) &&
           !strchr(text, ' ');
}

/* A value may be a URL, or a GraphQL query with an id in it. `raw` lacks any quotes. */
static void read_inside(const struct scope *outer, const struct field *field, const char *raw,
                        const char *raw_end)
{
    struct scope scope = {outer->list, field->place, outer->list->count};
    size_t length = strlen(field->value);

    if (is_url(field->value)) {
        scope.is_decoded = length != (size_t)(raw_end - raw);
        raw = scope.is_decoded ? field->value : raw;
        read_url(&scope, raw, raw + length);
    } else if (field->kind == FIELD_JSON && strchr(field->value, '"')) {
        read_words(&scope, raw, raw_end);
    }
}

struct json_walk {
    const struct scope *scope;
    struct raw_parser parser;
    struct buffer path;
};

static bool read_json_scalar(struct json_walk *walk, const char *name, const char *parent)
{
    const char *start = walk->parser.at;
    const struct raw_value *value = raw_take_value(&walk->parser, &walk->scope->list->arena);
    bool is_string = *start == '"';

    if (!raw_text(value) || (!is_string && isalpha((unsigned char)*start)))
        return value != NULL;

    struct field field = {.kind = FIELD_JSON,
                          .name = name,
                          .parent = parent,
                          .value = value->text,
                          .start = start,
                          .size = (size_t)(walk->parser.at - start),
                          .encoding = is_string ? FIELD_JSON_STRING : FIELD_JSON_NUMBER};

    field.place = add_field(walk->scope, field, buffer_text(&walk->path));
    if (field.place && is_string)
        read_inside(walk->scope, &field, start + 1, walk->parser.at - 1);
    return true;
}

static bool read_json(struct json_walk *walk, const char *name, const char *parent, int depth)
{
    struct raw_parser *parser = &walk->parser;
    int opener = raw_peek(parser);
    char closer = opener == '{' ? '}' : ']';
    size_t path_length = walk->path.length;
    size_t index = 0;

    if (opener < 0 || depth > DEEPEST_JSON)
        return raw_skip_value(parser);
    if (!raw_take(parser, '{') && !raw_take(parser, '['))
        return read_json_scalar(walk, name, parent);
    while (!raw_take(parser, closer)) {
        const char *key = opener == '{' ? raw_take_key(parser) : "";

        if (!key || is_full(walk->scope))
            return false;
        key = arena_strdup(&walk->scope->list->arena, key);
        buffer_set_length(&walk->path, path_length);
        buffer_add_text(&walk->path, path_length > 0 ? "." : "");
        if (opener == '{')
            buffer_add_text(&walk->path, key);
        else
            buffer_printf(&walk->path, "%zu", index++);

        /* A key that is itself data must not get into a place, which is never scrubbed. */
        bool is_data = strlen(key) > LONGEST_NAME || strchr(key, '@') ||
                       (value_is_distinctive(key) && value_looks_random(key, strlen(key)));

        if (is_data ? !raw_skip_value(parser)
                    : !read_json(walk, *key ? key : name, *key ? name : parent, depth + 1))
            return false;
        raw_take(parser, ',');
    }
    return true;
}

/* The value of an attribute in the text of a tag; or NULL. */
static const char *find_attribute(const struct scope *scope, const char *tag, const char *name)
{
    for (const char *at = tag + 1; (at = strcasestr(at, name)); at++) {
        const char *value = at + strlen(name);

        if (!isspace((unsigned char)at[-1]) || *value++ != '=')
            continue;

        const char *ends = *value == '"' ? "\"" : *value == '\'' ? "'" : " \t\r\n";
        AUTO_BUFFER decoded = {0};

        value += *ends != ' ';
        html_decode(&decoded, value, strcspn(value, ends));
        return arena_strdup(&scope->list->arena, buffer_text(&decoded));
    }
    return NULL;
}

static void read_html(const struct scope *scope, const char *at, const char *end)
{
    while (!is_full(scope) && (at = memchr(at, '<', (size_t)(end - at)))) {
        const char *stop = find_any(at + 1, at + MIN_OF(end - at, LONGEST_TAG), "<>");
        AUTO_FREE char *tag = xstrndup(at, (size_t)(stop - at));
        bool is_meta = strncasecmp(tag, "<meta", strlen("<meta")) == 0;

        at = stop;
        if (!is_meta && strncasecmp(tag, "<input", strlen("<input")) != 0)
            continue;

        struct field field = {.kind = FIELD_HTML,
                              .name = find_attribute(scope, tag, "name"),
                              .value = find_attribute(scope, tag, is_meta ? "content" : "value")};

        if (field.name && field.value)
            add_field(scope, field, field.name);
    }
}

static void read_multipart(const struct scope *scope, const char *boundary, const char *at,
                           const char *end)
{
    for (struct multipart_part part; !is_full(scope) && multipart_next(&part, boundary, &at, end);)
        if (*part.name && !part.is_file && part.size <= LONGEST_VALUE)
            add_field(scope,
                      (struct field){.kind = FIELD_FORM,
                                     .name = arena_strdup(&scope->list->arena, part.name),
                                     .value = copy(scope, part.content, part.content + part.size),
                                     .start = part.content,
                                     .size = part.size},
                      part.name);
}

static void read_body(const struct scope *scope, const struct request *message)
{
    const char *body = message->body;
    const char *end = body + message->body_size;
    struct json_walk walk = {.scope = scope, .parser = {.at = body, .end = end}};
    int first = raw_peek(&walk.parser);
    AUTO_FREE char *boundary = multipart_boundary(request_header(message, "Content-Type"));

    if (boundary)
        read_multipart(scope, boundary, body, end);
    else if (first == '{' || first == '[' || first == '"')
        read_json(&walk, "", "", 0);
    else if (request_has_type(message, "urlencoded"))
        read_pairs(scope, FIELD_FORM, body, end);
    else if (request_has_type(message, "html"))
        read_html(scope, body, end);
    else if (!request_header(message, "Content-Type") || request_has_type(message, "text/plain") ||
             request_has_type(message, "/xml") || request_has_type(message, "soap") ||
             request_has_type(message, "graphql"))
        read_words(scope, body, end);
    raw_parser_release(&walk.parser);
    buffer_release(&walk.path);
}

/* These describe the client or the connection, or are not replayed. */
static bool is_plain_header(const char *name)
{
    static const char *const patterns[] = {
        "accept*",          "content-length",
        "user-agent",       "sec-*",
        "referer",          "origin",
        "connection",       "keep-alive",
        "cache-control",    "date",
        "server",           "vary",
        "if-none-match",    "if-modified-since",
        "content-type",     "x-forwarded-*",
        "access-control-*", NULL,
    };

    return patterns_match(patterns, name);
}

static void read_header(const struct scope *scope, const struct header *header)
{
    char *name = arena_strdup(&scope->list->arena, header->name);
    const char *value = header->value;
    const char *end = value + strlen(value);

    for (char *at = name; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    if (strcmp(name, "cookie") == 0 || strcmp(name, "set-cookie") == 0) {
        read_pairs(scope, FIELD_COOKIE, value, *name == 's' ? find_any(value, end, ";") : end);
    } else if (!is_plain_header(name)) {
        value += credential_scheme_length(name, value);

        struct field field = {.kind = FIELD_HEADER,
                              .name = name,
                              .value = value,
                              .start = value,
                              .size = (size_t)(end - value)};

        field.place = add_field(scope, field, name);
        if (field.place)
            read_inside(scope, &field, value, end);
    }
}

void field_list_read(struct field_list *list, const struct request *message)
{
    struct scope scope = {.list = list};

    list->count = 0;
    arena_release(&list->arena);
    if (message->target)
        read_url(&scope, message->target, message->target + strlen(message->target));
    for (size_t i = 0; i < message->header_count; i++)
        read_header(&scope, &message->headers[i]);
    if (message->body_size > 0 && !request_header(message, "Content-Encoding"))
        read_body(&scope, message);
}

const struct field *field_list_find(const struct field_list *list, const char *place)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i].place, place) == 0)
            return &list->items[i];
    return NULL;
}

void field_list_release(struct field_list *list)
{
    free(list->items);
    arena_release(&list->arena);
}

void field_encode(struct buffer *out, enum field_encoding encoding, const char *value)
{
    const char *digits = value + (*value == '-');
    bool is_integer =
        *digits && !digits[strspn(digits, "0123456789")] && (*digits != '0' || !digits[1]);

    if (encoding == FIELD_PERCENT_ENCODED)
        text_add_url_encoded(out, value, ":,@");
    else if (encoding == FIELD_JSON_STRING || (encoding == FIELD_JSON_NUMBER && !is_integer))
        raw_add_string(out, value, strlen(value));
    else
        buffer_add_text(out, value);
}
