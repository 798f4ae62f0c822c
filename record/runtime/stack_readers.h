/*
 * Runs a profiler that reads an interpreter's stacks from outside, as py-spy and rbspy do. One of
 * its processes follows one interpreter and all its descendants, and writes folded stacks on
 * SIGINT.
 */
#pragma once

#include "record/runtime/combine.h"
#include "util/error.h"
#include "util/proctree.h"

struct stack_reader_kind {
    const char *program;
    const char *const *options; /* besides the process, the rate and the output; ends in NULL */
    const char *output_option;
    const char *started_notice; /* in its log, once it samples */
    const char *failure_hint;
    /* A stack that changed while it was read can hold any bytes. These fit all whole stacks. */
    const char *const *stack_patterns;
};

/* A zeroed set is empty. */
struct stack_readers {
    struct stack_reader *items;
    size_t count;
    size_t capacity;
};

/* Follows those of `interpreters` that do not descend from another. Working files go in `folder`.
 */
int stack_readers_start(struct stack_readers *readers, const struct stack_reader_kind *kind,
                        const struct pid_list *interpreters, int64_t rate_hz, const char *folder,
                        struct error *err);
/* Returns once all of them sample. */
int stack_readers_await(const struct stack_readers *readers, struct error *err);
/* Stops them, and adds their numbers of samples by the rule. */
int stack_readers_collect(struct stack_readers *readers, struct combiner *window,
                          const struct combine_rule *rule, struct error *err);
void stack_readers_release(struct stack_readers *readers);
