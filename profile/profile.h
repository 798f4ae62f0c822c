/*
 * The one profile model. Every reader and every sampler builds one, and nothing else crosses from
 * them to the rest of the program. Names are raw, as the producer spelt them. Functions, frames
 * and label sets are numbered from 0, each distinct one once; all text lives as long as the
 * profile.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "profile/number_index.h"
#include "util/arena.h"
#include "util/intern.h"
#include "util/strlist.h"

/* CPU time that the kernel charged but no user stack explains. */
#define PROFILE_KERNEL_FRAME "[kernel]"
/* The root of a stack that the unwinder could not finish. */
#define PROFILE_CUT_FRAME "[truncated]"

struct profile_type {
    const char *name; /* "cpu", "samples", "alloc_space" */
    const char *unit; /* "nanoseconds", "count", "bytes" */
};

struct profile_function {
    const char *name;    /* "[libfoo.so]" where only the module is known */
    const char *file;    /* "" if unknown */
    const char *module;  /* the binary or library, "" if unknown */
    uint32_t start_line; /* 0 if unknown */
};

struct profile_frame {
    uint32_t function;
    uint32_t line;   /* in the function's file; 0 if unknown */
    bool is_inlined; /* into the frame before it */
};

struct profile_sample {
    const uint32_t *frames; /* root first */
    uint32_t depth;         /* may be 0 */
    uint32_t labels;        /* a label set; 0 is the empty one */
};

struct profile_label {
    const char *name;
    const char *value;
};

/* What profduel keeps inside the profiles that it writes. Absent values are NULL or 0. */
struct profile_origin {
    const char *service;
    const char *commit;
    const char *build_id;
    const char *instance;
    const char *source;  /* "production", "replay", "record" */
    const char *sampler; /* "perf", "go-pprof" */
    double requests;     /* served while it was recorded */
    double lost_samples;
    double cut_stacks;
};

struct profile {
    struct profile_type *types;
    size_t type_count;
    const char *default_type; /* NULL unless the file names one */
    struct profile_function *functions;
    size_t function_count;
    struct profile_frame *frames;
    size_t frame_count;
    struct profile_sample *samples; /* the same stack may occur more than once */
    size_t sample_count;
    double *values; /* of sample s and type t: values[s * type_count + t] */

    int64_t start_ns; /* since the epoch; 0 if unknown */
    int64_t duration_ns;
    struct profile_type period_type; /* names are NULL if unknown */
    int64_t period;
    struct profile_origin origin; /* copy text into `arena` */
    struct strlist warnings;      /* what the reader or sampler wants the user to know */

    struct arena arena;
    struct intern_table strings, label_sets;
    struct number_index function_index, frame_index;
    size_t type_capacity, function_capacity, frame_capacity, sample_capacity, value_capacity;
};

struct profile *profile_new(void);
void profile_free(struct profile *profile);

/* Saves growing step by step, for a reader that knows about how many will come. */
void profile_expect(struct profile *profile, size_t function_count, size_t frame_count);

/* Each returns the number of what it added or found. Text is copied, and NULL counts as "". */
uint32_t profile_add_type(struct profile *profile, const char *name, const char *unit);
uint32_t profile_add_function(struct profile *profile, const struct profile_function *function);
uint32_t profile_add_frame(struct profile *profile, struct profile_frame frame);
uint32_t profile_add_labels(struct profile *profile, const struct profile_label *labels,
                            size_t count);
/* Copies the stack and returns the sample's values, all 0, valid until the next addition. */
double *profile_add_sample(struct profile *profile, const uint32_t *frames, size_t depth,
                           uint32_t labels);

/* The profile's own copy of a text. Equal texts get one address. */
const char *profile_text(struct profile *profile, const char *text);
const char *profile_text_span(struct profile *profile, const char *text, size_t length);
/* A faster profile_add_function(), for one whose three texts are all the profile's own copies. */
uint32_t profile_add_own_function(struct profile *profile, const struct profile_function *function);

/* Bytes held, for readers that keep a limit. */
size_t profile_memory_size(const struct profile *profile);
size_t profile_table_size(const struct intern_table *table);

/* -1 if there is no type of exactly that name. */
int profile_find_type(const struct profile *profile, const char *name);
/* The signed sum over all samples. */
double profile_total(const struct profile *profile, size_t type);
/* The samples that a recorder took, and those that the CPU time and the period would give. */
double profile_count_samples(const struct profile *profile);
double profile_count_due_samples(const struct profile *profile);
/* The members of a label set. Borrowed. */
const struct profile_label *profile_labels(const struct profile *profile, uint32_t set,
                                           size_t *count);

struct profile_list {
    struct profile **items;
    size_t count;
    size_t capacity;
};

/* Takes the profile over. */
void profile_list_add(struct profile_list *list, struct profile *profile);
void profile_list_release(struct profile_list *list);
