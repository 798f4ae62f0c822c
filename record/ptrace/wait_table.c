#include "record/ptrace/wait_table.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "util/clock.h"
#include "util/patterns.h"

/* For what a handler does after its answer, and then for a few looks at every thread. */
#define SETTLING_NS (15 * NS_PER_MS)
#define RESTING_NS (15 * NS_PER_MS)

struct site {
    enum wait_kind kind;
    bool is_classified;
    bool is_seen_at_rest;
    bool has_longest_wait;
};

struct longest_wait {
    uint32_t stack;
    int64_t length_ns;
};

struct wait_table {
    bool ends_at_rest;
    _Atomic int64_t rest_start_ns;
    struct site *sites; /* by stack */
    size_t site_count, site_capacity;
    struct intern_table threads;
    struct longest_wait *longest; /* by thread, of the waits that may be idle */
    size_t longest_capacity;
};

struct wait_table *wait_table_new(bool ends_at_rest)
{
    struct wait_table *table = xcalloc(1, sizeof(*table));

    table->ends_at_rest = ends_at_rest;
    table->rest_start_ns = INT64_MAX;
    return table;
}

void wait_table_free(struct wait_table *table)
{
    if (!table)
        return;
    intern_release(&table->threads);
    free(table->longest);
    free(table->sites);
    free(table);
}

static struct site *site_of(struct wait_table *table, uint32_t stack)
{
    while (table->site_count <= stack)
        *ARRAY_PUSH(table->sites, table->site_count, table->site_capacity) =
            (struct site){.kind = WAIT_IN_DOUBT};
    return &table->sites[stack];
}

static void note_length(struct wait_table *table, struct wait_entry entry)
{
    size_t known = table->threads.count;
    uint32_t thread = intern_add(&table->threads, &entry.thread, sizeof(entry.thread));
    struct longest_wait wait = {entry.stack, entry.end_ns - entry.start_ns};

    if (thread == known)
        *ARRAY_PUSH(table->longest, known, table->longest_capacity) = wait;
    else if (wait.length_ns > table->longest[thread].length_ns)
        table->longest[thread] = wait;
}

void wait_table_note_end(struct wait_table *table, uint32_t stack, int64_t end_ns)
{
    site_of(table, stack)->is_seen_at_rest |= end_ns > table->rest_start_ns;
}

void wait_table_note(struct wait_table *table, struct wait_entry entry)
{
    if (entry.stack == NO_STACK || site_of(table, entry.stack)->kind != WAIT_HOLDS_UP)
        note_length(table, entry);
    if (entry.stack != NO_STACK)
        wait_table_note_end(table, entry.stack, entry.end_ns);
}

void wait_table_add(struct wait_table *table, struct stack_counts *counts, struct wait_entry entry)
{
    wait_table_note(table, entry);
    if (entry.stack != NO_STACK)
        stack_counts_repeat(counts, entry.stack, (double)entry.added_ns);
}

void wait_table_classify(struct wait_table *table, uint32_t stack, enum wait_kind kind)
{
    struct site *site = site_of(table, stack);

    /* A futex can look like a lock by chance, so doubt stays. */
    if (!site->is_classified || kind == WAIT_IN_DOUBT)
        site->kind = kind;
    site->is_classified = true;
}

bool wait_table_is_classified(struct wait_table *table, uint32_t stack)
{
    return site_of(table, stack)->is_classified;
}

int wait_table_await_rest(struct wait_table *table, struct error *err)
{
    if (!table->ends_at_rest)
        return 0;
    table->rest_start_ns = clock_now_ns() + SETTLING_NS;
    return clock_sleep(SETTLING_NS + RESTING_NS, err);
}

static enum wait_kind kind_by_names(const struct profile *profile, struct named_stack stack,
                                    enum wait_kind kind)
{
    static const char *const idle[] = {"runtime.usleep", NULL};
    static const char *const in_doubt[] = {"*pthread_cond_*", "*Condvar*", NULL};

    for (size_t i = 0; i < stack.depth; i++) {
        const char *name = profile->functions[profile->frames[stack.frames[i]].function].name;

        if (patterns_match(idle, name))
            return WAIT_IDLE;
        if (patterns_match(in_doubt, name))
            return WAIT_IN_DOUBT;
    }
    return kind;
}

static bool is_idle(void *context, uint32_t number, const struct profile *profile,
                    struct named_stack stack)
{
    const struct site *site = site_of(context, number);
    enum wait_kind kind = kind_by_names(profile, stack, site->kind);

    return kind == WAIT_IDLE || site->is_seen_at_rest ||
           (kind == WAIT_IN_DOUBT && site->has_longest_wait);
}

struct profile *wait_table_to_profile(struct wait_table *table, const struct stack_counts *counts,
                                      const struct code_map *code, int64_t period_ns, double scale)
{
    struct counts_terms terms = {"waiting", period_ns, scale, is_idle, table};

    /* No request waits for a second, so such a wait is idle even if its thread has work now. */
    for (size_t i = 0; i < table->threads.count; i++)
        if (table->longest[i].stack != NO_STACK &&
            (!table->ends_at_rest || table->longest[i].length_ns > NS_PER_SECOND))
            site_of(table, table->longest[i].stack)->has_longest_wait = true;
    return stack_counts_to_profile(counts, code, &terms);
}
