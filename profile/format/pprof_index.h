/*
 * The first pass over a pprof message. Its parts refer to each other and come in any order, so this
 * notes where each one is, checks the framing, and answers look-ups for the second pass.
 */
#pragma once

#include "profile/format/pprof_schema.h"
#include "util/error.h"
#include "util/intern.h"
#include "util/protobuf.h"

struct pprof_span {
    uint32_t start;
    uint32_t size;
};

struct pprof_index {
    const unsigned char *data;
    size_t size;
    struct pprof_list {
        struct pprof_span *spans;
        size_t count;
        size_t capacity;
    } lists[PPROF_FIELD_LIMIT];          /* by field: its messages, strings or numbers */
    uint64_t numbers[PPROF_FIELD_LIMIT]; /* by field: its last number */
    size_t memory_size;
};

/* Borrows the bytes. Release the index even after a failure. */
int pprof_index_init(struct pprof_index *index, const void *data, size_t size, struct error *err);
void pprof_index_release(struct pprof_index *index);

static inline struct protobuf_reader pprof_index_part(const struct pprof_index *index, int field,
                                                      size_t position)
{
    struct pprof_span span = index->lists[field].spans[position];

    return protobuf_reader_over(index->data + span.start, span.size);
}

/* Sets the error that says where the message is broken. Returns -1. */
int pprof_index_fail(const struct pprof_index *index, const unsigned char *at, const char *cause,
                     struct error *err);
int pprof_fail_concatenated(struct error *err);

/* From ids to positions in a list. Most producers number from 1 in order, which needs no table. */
struct pprof_ids {
    size_t count;
    struct intern_table scattered;
};

/* Gives the id the next position; 0 stands for that position plus one. False if it is taken. */
bool pprof_ids_add(struct pprof_ids *ids, uint64_t id);

/* INTERN_ABSENT for an unknown id. */
static inline uint32_t pprof_ids_find(const struct pprof_ids *ids, uint64_t id)
{
    if (ids->scattered.count > 0)
        return intern_find(&ids->scattered, &id, sizeof(id));
    return id - 1 < ids->count ? (uint32_t)(id - 1) : INTERN_ABSENT;
}
