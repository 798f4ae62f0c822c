/*
 * A window's waits by stack, and which of those stacks are where threads wait for work. A system
 * call alone cannot tell: a pool's idle worker and a handler that needs a free connection both wait
 * on a condition variable. So a stack also counts as idle
 *
 *   - where traffic stops before the window does, if a thread waits in it after that;
 *   - elsewhere, if its call leaves doubt and it holds some thread's longest wait.
 */
#pragma once

#include "record/ptrace/waits.h"
#include "record/stack/stack_counts.h"

/* For an idle wait whose stack was not worth taking. */
#define NO_STACK UINT32_MAX

struct wait_table;

/* Part or all of one wait. Times are monotonic. */
struct wait_entry {
    pid_t thread;
    uint32_t stack;
    int64_t start_ns; /* of the whole wait */
    int64_t end_ns;   /* so far */
    int64_t added_ns; /* what no earlier entry has counted */
};

struct wait_table *wait_table_new(bool ends_at_rest);
void wait_table_free(struct wait_table *table);

void wait_table_add(struct wait_table *table, struct stack_counts *counts, struct wait_entry entry);
/* For waits that are counted elsewhere: a thread's longest one, and the end of a stack's last. */
void wait_table_note(struct wait_table *table, struct wait_entry entry);
void wait_table_note_end(struct wait_table *table, uint32_t stack, int64_t end_ns);
/* Until then a stack is WAIT_IN_DOUBT. */
void wait_table_classify(struct wait_table *table, uint32_t stack, enum wait_kind kind);
bool wait_table_is_classified(struct wait_table *table, uint32_t stack);

/* Call it while another thread still adds entries. If traffic has stopped, it lets them show where
 * the threads come to rest. */
int wait_table_await_rest(struct wait_table *table, struct error *err);
/* Without the idle stacks. The caller owns it. */
struct profile *wait_table_to_profile(struct wait_table *table, const struct stack_counts *counts,
                                      const struct code_map *code, int64_t period_ns, double scale);
