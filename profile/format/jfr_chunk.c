#include "profile/format/jfr_chunk.h"

#include <stdlib.h>
#include <string.h>

#include "profile/format/jfr_wire.h"
#include "profile/format/reader.h"
#include "util/clock.h"

/* Where the header's big-endian numbers are. */
enum {
    HEADER_MAJOR_VERSION = 4,
    HEADER_CHUNK_SIZE = 8,
    HEADER_METADATA = 24,
    HEADER_START_NS = 32,
    HEADER_DURATION_NS = 40,
    HEADER_TICKS_PER_SECOND = 56,
    HEADER_SIZE = 68,
};

enum { EVENT_METADATA, EVENT_POOLS };
/* A real chunk has each byte read about ten times. */
enum { STEPS_PER_BYTE = 200, DEEPEST_VALUE = 16, MOST_CONSTANTS = 4000000 };

static uint64_t big_endian(const unsigned char *bytes, size_t size)
{
    uint64_t value = 0;

    for (size_t i = 0; i < size; i++)
        value = value << 8 | bytes[i];
    return value;
}

static void skip_value(struct jfr_chunk *chunk, size_t *at, const struct jfr_class *class,
                       int depth);

static void skip_element(struct jfr_chunk *chunk, size_t *at, const struct jfr_field *field,
                         int depth)
{
    if (field->is_pooled)
        jfr_read_integer(chunk, at);
    else
        skip_value(chunk, at, field->class, depth + 1);
}

static void skip_field(struct jfr_chunk *chunk, size_t *at, const struct jfr_field *field,
                       int depth)
{
    size_t count = field->is_array ? jfr_read_count(chunk, at) : 1;

    for (size_t i = 0; i < count && !chunk->fault; i++)
        skip_element(chunk, at, field, depth);
}

static void skip_value(struct jfr_chunk *chunk, size_t *at, const struct jfr_class *class,
                       int depth)
{
    static const size_t sizes[] = {[JFR_BYTE] = 1, [JFR_FLOAT] = 4, [JFR_DOUBLE] = 8};
    uint64_t ignored = 0;

    if (!class || depth > DEEPEST_VALUE || (class->encoding == JFR_STRUCT && !class->field_count))
        jfr_note_fault(chunk, *at, "a value's class is unknown, empty or contains itself");
    else if (class->encoding == JFR_INTEGER)
        jfr_read_integer(chunk, at);
    else if (class->encoding == JFR_STRING)
        jfr_read_string(chunk, at, NULL, &ignored);
    else if (class->encoding != JFR_STRUCT)
        jfr_skip_bytes(chunk, at, sizes[class->encoding]);
    else
        for (size_t f = 0; f < class->field_count && !chunk->fault; f++)
            skip_field(chunk, at, &class->fields[f], depth);
}

static void add_constant(struct jfr_chunk *chunk, uint64_t class_id, size_t *at)
{
    uint64_t key[] = {class_id, jfr_read_integer(chunk, at)};
    uint32_t number = intern_add(&chunk->constant_keys, key, sizeof(key));

    if (number >= MOST_CONSTANTS)
        jfr_note_fault(chunk, *at, "a chunk is past the limit of 4,000,000 constants");
    chunk->constants = array_reserve(chunk->constants, &chunk->constant_capacity,
                                     (size_t)number + 1, sizeof(*chunk->constants));
    chunk->constants[number] = *at;
    skip_value(chunk, at, jfr_find_class(chunk, class_id), 0);
}

static void read_pools(struct jfr_chunk *chunk, size_t at)
{
    enum { TIME_DURATION_LINK = 3 };

    for (int i = 0; i < TIME_DURATION_LINK; i++)
        jfr_read_integer(chunk, &at);
    jfr_read_byte(chunk, &at);
    for (size_t pools = jfr_read_count(chunk, &at); pools > 0 && !chunk->fault; pools--) {
        uint64_t class_id = jfr_read_integer(chunk, &at);

        for (size_t left = jfr_read_count(chunk, &at); left > 0 && !chunk->fault; left--)
            add_constant(chunk, class_id, &at);
    }
}

/* Returns the type of the event at `*next`, and where its fields start. */
static uint64_t pass_event(struct jfr_chunk *chunk, size_t *next, size_t *fields)
{
    *fields = *next;

    uint64_t size = jfr_read_integer(chunk, fields);
    uint64_t type = jfr_read_integer(chunk, fields);

    if (size < *fields - *next || size > chunk->end - *next)
        jfr_note_fault(chunk, *next, "an event has an impossible size");
    if (!chunk->fault)
        *next += size;
    return type;
}

static void read_header(struct jfr_chunk *chunk, size_t start)
{
    const unsigned char *header = chunk->data + start;

    if (chunk->end - start < HEADER_SIZE || memcmp(header, JFR_MAGIC, sizeof(JFR_MAGIC)) != 0) {
        jfr_note_fault(chunk, start, "a chunk's header is cut short or missing");
        return;
    }

    uint64_t size = big_endian(header + HEADER_CHUNK_SIZE, 8);
    uint64_t metadata = big_endian(header + HEADER_METADATA, 8);
    uint64_t ticks_per_second = big_endian(header + HEADER_TICKS_PER_SECOND, 8);

    if (big_endian(header + HEADER_MAJOR_VERSION, 2) != 2)
        jfr_note_fault(chunk, start, "only version 2 is known, which JDK 8u262 and later write");
    else if (size > chunk->end - start)
        jfr_note_fault(chunk, chunk->end, "the file ends inside a chunk");
    else if (metadata < HEADER_SIZE || metadata >= size || ticks_per_second == 0)
        jfr_note_fault(chunk, start, "a chunk was never finished; use 'jcmd PID JFR.dump'");
    if (chunk->fault)
        return;
    chunk->end = start + size;
    chunk->start_ns = MAX_OF((int64_t)big_endian(header + HEADER_START_NS, 8), 0);
    chunk->duration_ns = MAX_OF((int64_t)big_endian(header + HEADER_DURATION_NS, 8), 0);
    chunk->ns_per_tick = (double)NS_PER_SECOND / (double)ticks_per_second;
    chunk->steps_left = size * STEPS_PER_BYTE;
    jfr_read_metadata(chunk, start + metadata);
}

int jfr_chunk_init(struct jfr_chunk *chunk, const void *data, size_t size, size_t start,
                   struct error *err)
{
    *chunk = (struct jfr_chunk){.data = data, .end = size, .next_event = start + HEADER_SIZE};
    read_header(chunk, start);
    for (size_t next = chunk->next_event, fields = 0; next < chunk->end && !chunk->fault;)
        if (pass_event(chunk, &next, &fields) == EVENT_POOLS)
            read_pools(chunk, fields);
    return jfr_chunk_check(chunk, err);
}

void jfr_chunk_release(struct jfr_chunk *chunk)
{
    free(chunk->classes);
    free(chunk->constants);
    intern_release(&chunk->class_ids);
    intern_release(&chunk->constant_keys);
    arena_release(&chunk->arena);
}

int jfr_chunk_check(const struct jfr_chunk *chunk, struct error *err)
{
    if (!chunk->fault)
        return 0;
    error_set(err, "byte %zu: %s", chunk->fault_at, chunk->fault);
    return reader_hint_cut(err);
}

bool jfr_chunk_next_event(struct jfr_chunk *chunk, struct jfr_value *event)
{
    while (chunk->next_event < chunk->end && !chunk->fault) {
        uint64_t type = pass_event(chunk, &chunk->next_event, &event->at);

        event->class = type > EVENT_POOLS ? jfr_find_class(chunk, type) : NULL;
        if (event->class)
            return !chunk->fault;
    }
    return false;
}

static struct jfr_value find_constant(const struct jfr_chunk *chunk, const struct jfr_class *class,
                                      uint64_t id)
{
    uint64_t key[] = {class ? class->id : 0, id};
    uint32_t number = intern_find(&chunk->constant_keys, key, sizeof(key));

    return number == INTERN_ABSENT ? (struct jfr_value){0}
                                   : (struct jfr_value){class, chunk->constants[number]};
}

static struct jfr_value element_at(struct jfr_chunk *chunk, const struct jfr_field *field,
                                   size_t at)
{
    if (field->is_pooled)
        return find_constant(chunk, field->class, jfr_read_integer(chunk, &at));
    return (struct jfr_value){field->class, at};
}

/* Moves `value` on to the field. */
static const struct jfr_field *seek_field(struct jfr_chunk *chunk, struct jfr_value *value,
                                          const char *name)
{
    for (size_t f = 0; value->class && f < value->class->field_count && !chunk->fault; f++) {
        if (strcmp(value->class->fields[f].name, name) == 0)
            return &value->class->fields[f];
        skip_field(chunk, &value->at, &value->class->fields[f], 0);
    }
    return NULL;
}

struct jfr_value jfr_member(struct jfr_chunk *chunk, struct jfr_value value, const char *name)
{
    const struct jfr_field *field = seek_field(chunk, &value, name);

    return field && !field->is_array ? element_at(chunk, field, value.at) : (struct jfr_value){0};
}

struct jfr_array jfr_array_member(struct jfr_chunk *chunk, struct jfr_value value, const char *name)
{
    const struct jfr_field *field = seek_field(chunk, &value, name);
    size_t count = field && field->is_array ? jfr_read_count(chunk, &value.at) : 0;

    return (struct jfr_array){field, count, value.at};
}

bool jfr_array_next(struct jfr_chunk *chunk, struct jfr_array *array, struct jfr_value *element)
{
    if (array->left == 0)
        return false;
    array->left--;
    *element = element_at(chunk, array->field, array->at);
    skip_element(chunk, &array->at, array->field, 0);
    return !chunk->fault;
}

int64_t jfr_number(struct jfr_chunk *chunk, struct jfr_value value)
{
    if (value.class && value.class->encoding == JFR_BYTE)
        return jfr_read_byte(chunk, &value.at);
    if (value.class && value.class->encoding == JFR_INTEGER)
        return (int64_t)jfr_read_integer(chunk, &value.at);
    return 0;
}

void jfr_add_text(struct jfr_chunk *chunk, struct jfr_value value, struct buffer *out)
{
    uint64_t key = 0;

    if (value.class && value.class->encoding == JFR_STRUCT)
        value = jfr_member(chunk, value, "string");
    if (!value.class || value.class->encoding != JFR_STRING ||
        !jfr_read_string(chunk, &value.at, out, &key))
        return;
    value = find_constant(chunk, value.class, key);
    if (value.class)
        jfr_read_string(chunk, &value.at, out, &key);
}
