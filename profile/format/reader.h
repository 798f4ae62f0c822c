/*
 * What the format readers share: their table row, the limits on input, a line reader, and a
 * builder that sums equal stacks. Errors give the line or byte; format.c adds the file's name.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "profile/profile.h"
#include "util/buffer.h"
#include "util/error.h"
#include "util/input.h"

/* The limits, which docs/profiles.md states. Together they keep a reader under 1 GiB. */
#define READER_MAX_WHOLE_BYTES ((size_t)250 << 20)  /* inflated, of a format that is held whole */
#define READER_MAX_STREAM_BYTES ((uint64_t)2 << 30) /* inflated, of one that is read by line */
#define READER_MAX_MODEL_BYTES ((size_t)250 << 20)
#define READER_MAX_LINE_BYTES ((size_t)16 << 20)
#define READER_MAX_LINES 30000000
#define READER_MAX_DEPTH 65536
#define READER_MAX_TYPES 64
#define READER_MAX_VALUE 1e30

/* The label of samples whose thread was not running: "sleeping" or "idle". */
#define READER_STATE_LABEL "thread state"

struct profile_reader {
    const char *name;
    /* Whether the file is of this format, broken or not. `start` is followed by a NUL. */
    bool (*sniff)(const char *start, size_t size);
    /* Exactly one of these is set. They fill an empty profile. */
    int (*read_whole)(struct profile *profile, const char *data, size_t size, struct error *err);
    int (*read_stream)(struct profile *profile, struct input *input, struct error *err);
};

extern const struct profile_reader bpftrace_reader;
extern const struct profile_reader callgrind_reader;
extern const struct profile_reader cpuprofile_reader;
extern const struct profile_reader firefox_reader;
extern const struct profile_reader folded_reader;
extern const struct profile_reader jemalloc_reader;
extern const struct profile_reader jfr_reader;
extern const struct profile_reader perf_script_reader;
extern const struct profile_reader pprof_reader;
extern const struct profile_reader speedscope_reader;
extern const struct profile_reader trace_event_reader;

/* Fails once the profile and the reader's `other_bytes` have outgrown READER_MAX_MODEL_BYTES. */
int reader_check_size(const struct profile *profile, size_t other_bytes, struct error *err);
int reader_check_length(uint64_t bytes, uint64_t lines, struct error *err);
int reader_check_depth(size_t depth, struct error *err);
/* Adds the hint for a file that ends early to an error that is set. Returns -1. */
int reader_hint_cut(struct error *err);
/* 0, for unknown, unless it is positive and fits. */
int64_t reader_duration_ns(double duration_ns);
/* The frame of a function that is known only by name. */
uint32_t reader_named_frame(struct profile *profile, const char *name);

/*
 * Calls `take` with each line, writable and without its line end or trailing blanks. Its errors
 * get the line's number.
 */
int reader_each_line(struct input *input, int (*take)(void *state, char *line, struct error *err),
                     void *state, struct error *err);
/* For sniffing: copies the next line at `*cursor` that is neither blank nor a `#` comment. */
bool reader_next_content_line(const char **cursor, struct buffer *line);

/* Set `profile` in a zeroed builder; push a stack's frames, then add its values. */
struct stack_builder {
    struct profile *profile;
    uint32_t *frames;
    size_t depth;
    size_t capacity;
    struct intern_table known; /* numbered like the profile's samples */
};

int stack_builder_push(struct stack_builder *builder, uint32_t frame, struct error *err);
/* For formats that give the leaf first. */
void stack_builder_reverse(struct stack_builder *builder);
/* The values, to add to, of the sample with the present stack. The stack stays as it is. */
int stack_builder_values(struct stack_builder *builder, uint32_t labels, double **values,
                         struct error *err);
void stack_builder_release(struct stack_builder *builder);
