#include "replay/traffic/raw_json.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "util/text.h"

enum {
    DEEPEST = 64,
    HIGH_SURROGATE = 0xD800,
    LOW_SURROGATE = 0xDC00,
    AFTER_SURROGATES = 0xE000,
    SURROGATE_BITS = 10,
    FIRST_PAIRED = 0x10000,
    REPLACEMENT = 0xFFFD,
};

#define LONGEST_STRING ((size_t)32 << 20)
#define LARGEST_TREE ((size_t)48 << 20)

void raw_parser_release(struct raw_parser *parser)
{
    buffer_release(&parser->text);
}

uint64_t raw_offset(const struct raw_parser *parser)
{
    return input_offset(parser->input) + (uint64_t)(parser->at - parser->window);
}

static bool refill(struct raw_parser *parser)
{
    size_t size = 0;

    if (parser->input && !parser->has_ended) {
        input_skip(parser->input, (size_t)(parser->end - parser->window));
        parser->input_failed =
            input_peek(parser->input, 1, &parser->window, &size, &parser->input_error) < 0;
        parser->at = parser->window;
        parser->end = parser->window + size;
    }
    parser->has_ended = size == 0;
    return size > 0;
}

static int peek_byte(struct raw_parser *parser)
{
    return parser->at < parser->end || refill(parser) ? (unsigned char)*parser->at : -1;
}

static int take_byte(struct raw_parser *parser)
{
    int byte = peek_byte(parser);

    parser->at += byte >= 0;
    return byte;
}

int raw_peek(struct raw_parser *parser)
{
    int byte = peek_byte(parser);

    for (; byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t'; byte = peek_byte(parser))
        parser->at++;
    return byte;
}

bool raw_take(struct raw_parser *parser, char wanted)
{
    return raw_peek(parser) == wanted && take_byte(parser) >= 0;
}

static void add_character(struct buffer *out, uint32_t code)
{
    static const unsigned char leads[] = {0x00, 0xC0, 0xE0, 0xF0};

    if (code >= LOW_SURROGATE + 0x80 && code <= LOW_SURROGATE + 0xFF) {
        buffer_add_char(out, (char)(code - LOW_SURROGATE));
        return;
    }
    if (code >= HIGH_SURROGATE && code < AFTER_SURROGATES)
        code = REPLACEMENT;

    int following = (code >= 0x80) + (code >= 0x800) + (code >= FIRST_PAIRED);

    buffer_add_char(out, (char)(leads[following] | code >> (6 * following)));
    while (following-- > 0)
        buffer_add_char(out, (char)(0x80 | (code >> (6 * following) & 0x3F)));
}

static uint32_t take_hex(struct raw_parser *parser, size_t most_digits)
{
    char digits[sizeof("FFFF")] = "";

    for (size_t i = 0; i < most_digits && isxdigit(peek_byte(parser)); i++)
        digits[i] = (char)take_byte(parser);
    return (uint32_t)strtoul(digits, NULL, 16);
}

/* After a backslash. Apache and nginx write \xHH even into JSON, unless they are told not to. */
static void take_escape(struct raw_parser *parser)
{
    static const char letters[] = "bfnrt";
    int byte = take_byte(parser);

    while (byte == 'u') {
        uint32_t code = take_hex(parser, 4);

        if (code < HIGH_SURROGATE || code >= LOW_SURROGATE || peek_byte(parser) != '\\') {
            add_character(&parser->text, code);
            return;
        }
        parser->at++;
        byte = take_byte(parser);

        uint32_t low = byte == 'u' ? take_hex(parser, 4) : 0;
        bool is_pair = low >= LOW_SURROGATE && low < AFTER_SURROGATES;

        add_character(&parser->text, is_pair ? FIRST_PAIRED + (low - LOW_SURROGATE) +
                                                   ((code - HIGH_SURROGATE) << SURROGATE_BITS)
                                             : REPLACEMENT);
        if (byte == 'u') {
            if (!is_pair)
                add_character(&parser->text, low);
            return;
        }
    }

    const char *letter = byte > 0 ? strchr(letters, byte) : NULL;

    if (byte == 'x')
        byte = (int)take_hex(parser, 2);
    buffer_add_char(&parser->text, (char)(letter ? "\b\f\n\r\t"[letter - letters] : byte));
}

/* After the opening quote. What exceeds `limit` bytes is passed over, and leaves the text empty. */
static bool take_string(struct raw_parser *parser, size_t limit, bool *was_too_long)
{
    *was_too_long = false;
    buffer_set_length(&parser->text, 0);
    while (peek_byte(parser) >= 0) {
        const char *stop = parser->at;

        while (stop < parser->end && *stop != '"' && *stop != '\\')
            stop++;
        buffer_add(&parser->text, parser->at, (size_t)(stop - parser->at));
        *was_too_long |= parser->text.length > limit;
        if (*was_too_long)
            buffer_set_length(&parser->text, 0);
        parser->at = stop;
        if (stop == parser->end)
            continue;
        if (*parser->at++ == '"')
            return true;
        take_escape(parser);
    }
    return false;
}

static bool take_literal(struct raw_parser *parser)
{
    enum { LONGEST_LITERAL = 512 };

    buffer_set_length(&parser->text, 0);
    for (int byte = peek_byte(parser); isalnum(byte) || byte == '-' || byte == '+' || byte == '.';
         byte = peek_byte(parser))
        if (take_byte(parser) >= 0 && parser->text.length < LONGEST_LITERAL)
            buffer_add_char(&parser->text, (char)byte);
    return parser->text.length > 0;
}

const char *raw_take_key(struct raw_parser *parser)
{
    bool was_too_long = false;

    if (!raw_take(parser, '"') || !take_string(parser, LONGEST_STRING, &was_too_long) ||
        !raw_take(parser, ':'))
        return NULL;
    return buffer_text(&parser->text);
}

bool raw_skip_value(struct raw_parser *parser)
{
    size_t depth = 0;
    bool was_too_long = false;

    do {
        int byte = raw_peek(parser);

        if (byte == '{' || byte == '[') {
            depth++;
            parser->at++;
        } else if (depth > 0 && byte > 0 && strchr("}],:", byte)) {
            depth -= byte == '}' || byte == ']';
            parser->at++;
        } else if (raw_take(parser, '"') ? !take_string(parser, 0, &was_too_long)
                                         : !take_literal(parser)) {
            return false;
        }
    } while (depth > 0);
    return true;
}

static bool is_ignored(const struct raw_parser *parser, const char *key)
{
    for (const char *const *ignored = parser->ignored_keys; ignored && *ignored; ignored++)
        if (strcmp(*ignored, key) == 0)
            return true;
    return false;
}

static struct raw_value *take_tree(struct raw_parser *parser, int depth, struct arena *arena);

static bool take_members(struct raw_parser *parser, struct raw_value *container, int depth,
                         struct arena *arena)
{
    char closer = container->kind == RAW_OBJECT ? '}' : ']';
    struct raw_value **link = &container->first;

    do {
        if (raw_peek(parser) == closer)
            break;

        const char *key = container->kind == RAW_OBJECT ? raw_take_key(parser) : "";

        if (!key)
            return false;
        if (depth >= DEEPEST || parser->tree_size > LARGEST_TREE || is_ignored(parser, key)) {
            if (!raw_skip_value(parser))
                return false;
            continue;
        }
        parser->tree_size += strlen(key);
        key = arena_strdup(arena, key);
        *link = take_tree(parser, depth + 1, arena);
        if (!*link)
            return false;
        (*link)->key = key;
        link = &(*link)->next;
    } while (raw_take(parser, ','));
    return raw_take(parser, closer);
}

static struct raw_value *take_tree(struct raw_parser *parser, int depth, struct arena *arena)
{
    struct raw_value *value = arena_alloc(arena, 1, sizeof(*value));
    int byte = raw_peek(parser);

    parser->tree_size += sizeof(*value);
    value->key = "";
    if (raw_take(parser, '{') || raw_take(parser, '[')) {
        value->kind = byte == '{' ? RAW_OBJECT : RAW_ARRAY;
        return take_members(parser, value, depth, arena) ? value : NULL;
    }
    value->kind = raw_take(parser, '"') ? RAW_STRING : RAW_LITERAL;
    if (value->kind == RAW_STRING ? !take_string(parser, LONGEST_STRING, &value->was_too_long)
                                  : !take_literal(parser))
        return NULL;
    if (value->kind == RAW_LITERAL && strcmp(buffer_text(&parser->text), "null") == 0)
        return value;
    value->size = parser->text.length;
    value->text = arena_strndup(arena, buffer_text(&parser->text), value->size);
    parser->tree_size += value->size;
    return value;
}

struct raw_value *raw_take_value(struct raw_parser *parser, struct arena *arena)
{
    parser->tree_size = 0;
    return take_tree(parser, 0, arena);
}

const struct raw_value *raw_first(const struct raw_value *container)
{
    return container ? container->first : NULL;
}

const struct raw_value *raw_member(const struct raw_value *object, const char *key)
{
    const struct raw_value *member = raw_first(object);

    while (member && strcmp(member->key, key) != 0)
        member = member->next;
    return member;
}

const char *raw_text(const struct raw_value *value)
{
    return value && value->text && strlen(value->text) == value->size ? value->text : NULL;
}

const char *raw_member_text(const struct raw_value *object, const char *key)
{
    return raw_text(raw_member(object, key));
}

void raw_add_member(struct raw_value *object, const char *key, const char *text,
                    struct arena *arena)
{
    struct raw_value member = {
        .kind = RAW_STRING, .key = key, .text = text, .size = strlen(text), .next = object->first};

    object->first = arena_copy(arena, &member, sizeof(member));
}

void raw_add_string(struct buffer *out, const char *bytes, size_t size)
{
    buffer_add_char(out, '"');
    for (size_t i = 0; i < size;) {
        uint32_t code = 0;
        size_t length = text_decode_utf8(bytes + i, size - i, &code);

        if (length == 0)
            buffer_printf(out, "\\u%04x", LOW_SURROGATE + (unsigned char)bytes[i]);
        else if (code == '"' || code == '\\')
            buffer_printf(out, "\\%c", (char)code);
        else if (code < ' ')
            buffer_printf(out, "\\u%04x", code);
        else
            buffer_add(out, bytes + i, length);
        i += MAX_OF(length, 1);
    }
    buffer_add_char(out, '"');
}
