#include "profile/format/jfr_wire.h"

#include <stdlib.h>
#include <string.h>

#include "util/text.h"

enum { STRING_NULL, STRING_EMPTY, STRING_POOLED, STRING_UTF8, STRING_CHARS, STRING_LATIN1 };
enum { DEEPEST_ELEMENT = 16, MOST_METADATA_ITEMS = 1 << 18, LAST_SHIFT = 56 };

static const struct {
    const char *name;
    enum jfr_encoding encoding;
} primitives[] = {
    {"boolean", JFR_BYTE},  {"byte", JFR_BYTE},     {"char", JFR_INTEGER},
    {"short", JFR_INTEGER}, {"int", JFR_INTEGER},   {"long", JFR_INTEGER},
    {"float", JFR_FLOAT},   {"double", JFR_DOUBLE}, {"java.lang.String", JFR_STRING},
};

void jfr_note_fault(struct jfr_chunk *chunk, size_t at, const char *cause)
{
    if (!chunk->fault) {
        chunk->fault = cause;
        chunk->fault_at = at;
    }
}

void jfr_skip_bytes(struct jfr_chunk *chunk, size_t *at, size_t size)
{
    if (size > chunk->end - *at)
        jfr_note_fault(chunk, *at, "a value runs past the end of its chunk");
    else if (size > chunk->steps_left)
        jfr_note_fault(chunk, *at, "its values refer to each other far more than a recording's do");
    if (chunk->fault)
        return;
    *at += size;
    chunk->steps_left -= size;
}

unsigned jfr_read_byte(struct jfr_chunk *chunk, size_t *at)
{
    jfr_skip_bytes(chunk, at, 1);
    return chunk->fault ? 0 : chunk->data[*at - 1];
}

/* LEB128, except that a ninth byte gives all its eight bits. */
uint64_t jfr_read_integer(struct jfr_chunk *chunk, size_t *at)
{
    uint64_t value = 0;

    for (unsigned shift = 0; shift < LAST_SHIFT; shift += 7) {
        unsigned byte = jfr_read_byte(chunk, at);

        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    return value | (uint64_t)jfr_read_byte(chunk, at) << LAST_SHIFT;
}

size_t jfr_read_count(struct jfr_chunk *chunk, size_t *at)
{
    uint64_t count = jfr_read_integer(chunk, at);

    if (count > chunk->end - *at)
        jfr_note_fault(chunk, *at, "a count is larger than its chunk");
    return chunk->fault ? 0 : count;
}

static void add_character(struct buffer *out, uint16_t code)
{
    if (code >= 0x800)
        buffer_add_char(out, (char)(0xe0 | code >> 12));
    if (code >= 0x80)
        buffer_add_char(out, (char)((code >= 0x800 ? 0x80 : 0xc0) | (code >> 6 & 0x3f)));
    buffer_add_char(out, (char)(code >= 0x80 ? 0x80 | (code & 0x3f) : code));
}

bool jfr_read_string(struct jfr_chunk *chunk, size_t *at, struct buffer *out, uint64_t *key)
{
    unsigned encoding = jfr_read_byte(chunk, at);

    if (encoding == STRING_POOLED)
        *key = jfr_read_integer(chunk, at);
    if (encoding > STRING_LATIN1)
        jfr_note_fault(chunk, *at, "a string has an unknown encoding");
    if (encoding < STRING_UTF8)
        return encoding == STRING_POOLED;
    for (size_t left = jfr_read_count(chunk, at); left > 0 && !chunk->fault; left--) {
        uint64_t code =
            encoding == STRING_CHARS ? jfr_read_integer(chunk, at) : jfr_read_byte(chunk, at);

        if (out && encoding == STRING_UTF8)
            buffer_add_char(out, (char)code);
        else if (out)
            add_character(out, (uint16_t)code);
    }
    return false;
}

const struct jfr_class *jfr_find_class(const struct jfr_chunk *chunk, uint64_t id)
{
    uint32_t number = intern_find(&chunk->class_ids, &id, sizeof(id));

    return number == INTERN_ABSENT ? NULL : &chunk->classes[number];
}

/* The metadata is a tree of elements with attributes, as in XML, over one table of strings. */
struct metadata {
    struct jfr_chunk *chunk;
    size_t at;
    const char **strings;
    size_t string_count;
    size_t item_count;
};

struct attributes {
    const char *name;
    uint64_t id;
    uint64_t class_id;
    bool is_pooled;
    bool is_array;
};

static size_t read_item_count(struct metadata *metadata)
{
    size_t count = jfr_read_count(metadata->chunk, &metadata->at);

    metadata->item_count += count;
    if (metadata->item_count > MOST_METADATA_ITEMS)
        jfr_note_fault(metadata->chunk, metadata->at, "the metadata is past the limit of its size");
    return metadata->chunk->fault ? 0 : count;
}

static const char *read_word(struct metadata *metadata)
{
    uint64_t position = jfr_read_integer(metadata->chunk, &metadata->at);

    if (position < metadata->string_count)
        return metadata->strings[position];
    jfr_note_fault(metadata->chunk, metadata->at, "the metadata lacks a string that it uses");
    return "";
}

static struct attributes read_attributes(struct metadata *metadata)
{
    struct attributes attributes = {.name = ""};

    for (size_t left = read_item_count(metadata); left > 0; left--) {
        const char *key = read_word(metadata);
        const char *value = read_word(metadata);

        if (text_equal(key, "name"))
            attributes.name = value;
        else if (text_equal(key, "id"))
            attributes.id = strtoull(value, NULL, 10);
        else if (text_equal(key, "class"))
            attributes.class_id = strtoull(value, NULL, 10);
        attributes.is_pooled |= text_equal(key, "constantPool") && text_equal(value, "true");
        attributes.is_array |= text_equal(key, "dimension") && text_equal(value, "1");
    }
    return attributes;
}

static void add_class(struct jfr_chunk *chunk, struct jfr_class class)
{
    for (size_t i = 0; i < ARRAY_LEN(primitives); i++)
        if (text_equal(class.name, primitives[i].name))
            class.encoding = primitives[i].encoding;
    if (intern_add(&chunk->class_ids, &class.id, sizeof(class.id)) == chunk->class_count)
        *ARRAY_PUSH(chunk->classes, chunk->class_count, chunk->class_capacity) = class;
}

static void read_element(struct metadata *metadata, struct jfr_class *parent, int depth)
{
    struct jfr_chunk *chunk = metadata->chunk;
    const char *kind = read_word(metadata);
    struct attributes own = read_attributes(metadata);
    size_t child_count = read_item_count(metadata);
    struct jfr_class class = {own.id, own.name};
    bool is_class = text_equal(kind, "class");

    if (depth > DEEPEST_ELEMENT)
        jfr_note_fault(chunk, metadata->at, "the metadata is nested too deeply");
    if (parent && text_equal(kind, "field"))
        parent->fields[parent->field_count++] =
            (struct jfr_field){own.name, own.class_id, NULL, own.is_pooled, own.is_array};
    if (is_class)
        class.fields = arena_alloc(&chunk->arena, child_count, sizeof(*class.fields));
    for (size_t i = 0; i < child_count && !chunk->fault; i++)
        read_element(metadata, is_class ? &class : NULL, depth + 1);
    if (is_class)
        add_class(chunk, class);
}

void jfr_read_metadata(struct jfr_chunk *chunk, size_t at)
{
    enum { SIZE_TYPE_TIME_DURATION_ID = 5 };
    struct metadata metadata = {chunk, at};
    uint64_t ignored = 0;

    for (int i = 0; i < SIZE_TYPE_TIME_DURATION_ID; i++)
        jfr_read_integer(chunk, &metadata.at);
    metadata.string_count = read_item_count(&metadata);
    metadata.strings = arena_alloc(&chunk->arena, metadata.string_count, sizeof(char *));
    for (size_t i = 0; i < metadata.string_count; i++) {
        AUTO_BUFFER text = {0};

        jfr_read_string(chunk, &metadata.at, &text, &ignored);
        metadata.strings[i] = arena_strdup(&chunk->arena, buffer_text(&text));
    }
    read_element(&metadata, NULL, 0);
    for (size_t c = 0; c < chunk->class_count; c++) {
        struct jfr_field *fields = chunk->classes[c].fields;

        for (size_t f = 0; f < chunk->classes[c].field_count; f++)
            fields[f].class = jfr_find_class(chunk, fields[f].class_id);
    }
}
