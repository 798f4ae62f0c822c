/*
 * One chunk of a Java Flight Recorder file. A chunk describes its own classes, and its values refer
 * to constant pools anywhere in it, so values are decoded on demand, by field name.
 *
 * No call leaves the chunk's bytes. On bad input they give empty results and set `fault`, which the
 * caller checks with jfr_chunk_check().
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/buffer.h"
#include "util/error.h"
#include "util/intern.h"

#define JFR_MAGIC "FLR"

enum jfr_encoding { JFR_STRUCT, JFR_BYTE, JFR_INTEGER, JFR_FLOAT, JFR_DOUBLE, JFR_STRING };

struct jfr_field {
    const char *name;
    uint64_t class_id;
    const struct jfr_class *class; /* NULL if the chunk lacks it */
    bool is_pooled;
    bool is_array;
};

struct jfr_class {
    uint64_t id;
    const char *name;
    enum jfr_encoding encoding;
    struct jfr_field *fields;
    size_t field_count;
};

/* A value that is absent has no class, and all that is asked of it is absent, 0 or "". */
struct jfr_value {
    const struct jfr_class *class;
    size_t at;
};

struct jfr_array {
    const struct jfr_field *field;
    size_t left;
    size_t at;
};

struct jfr_chunk {
    const unsigned char *data; /* of the file; positions count from here */
    size_t end;
    size_t next_event;
    int64_t start_ns;
    int64_t duration_ns;
    double ns_per_tick;
    struct jfr_class *classes;
    size_t class_count;
    size_t class_capacity;
    struct intern_table class_ids; /* numbered like the classes */
    struct intern_table constant_keys;
    size_t *constants; /* the position of each */
    size_t constant_capacity;
    struct arena arena;
    uint64_t steps_left;
    const char *fault;
    size_t fault_at;
};

/* Reads the chunk at `start`, up to its pools. Release it even after a failure. */
int jfr_chunk_init(struct jfr_chunk *chunk, const void *data, size_t size, size_t start,
                   struct error *err);
void jfr_chunk_release(struct jfr_chunk *chunk);
int jfr_chunk_check(const struct jfr_chunk *chunk, struct error *err);
/* NULL if the chunk has no such class. */
const struct jfr_class *jfr_find_class(const struct jfr_chunk *chunk, uint64_t id);
/* False after the last event, and after a fault. */
bool jfr_chunk_next_event(struct jfr_chunk *chunk, struct jfr_value *event);

/* A struct's field, looked up in its pool if it is pooled. */
struct jfr_value jfr_member(struct jfr_chunk *chunk, struct jfr_value value, const char *name);
struct jfr_array jfr_array_member(struct jfr_chunk *chunk, struct jfr_value value,
                                  const char *name);
bool jfr_array_next(struct jfr_chunk *chunk, struct jfr_array *array, struct jfr_value *element);
int64_t jfr_number(struct jfr_chunk *chunk, struct jfr_value value);
/* Appends a string, or the string that a symbol wraps. */
void jfr_add_text(struct jfr_chunk *chunk, struct jfr_value value, struct buffer *out);
