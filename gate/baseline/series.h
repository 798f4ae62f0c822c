/* What a server that keeps profiles by label and time must do: Pyroscope and Parca. */
#pragma once

#include "gate/baseline/backend.h"
#include "util/json.h"

struct time_range {
    int64_t start_ns; /* since the epoch */
    int64_t end_ns;   /* the first moment after it */
};

struct series_query {
    const char *type_id;  /* "name:sample_type:sample_unit:period_type:period_unit[:delta]" */
    const char *selector; /* with its braces */
    struct time_range range;
};

/* The time range in which profiles with one value of a label arrived. */
struct label_range {
    const char *value; /* "" for those without the label */
    struct time_range range;
};

/* A zeroed list is ready. */
struct label_ranges {
    struct label_range *items;
    size_t count;
    size_t capacity;
    struct arena arena;
};

/* Widens the value's range to cover `range`. */
void label_ranges_add(struct label_ranges *list, const char *value, struct time_range range);
void label_ranges_release(struct label_ranges *list);
#define AUTO_LABEL_RANGES __attribute__((cleanup(label_ranges_release))) struct label_ranges

/* One stored profile of one series. */
struct scrape {
    const char *selector; /* of that series alone */
    int64_t time_ns;
    double total;
};

/* By series, and within one by time. */
struct scrape_list {
    struct scrape *items;
    size_t count;
    size_t capacity;
    struct arena arena;
};

struct series_operations {
    const char *service_label; /* where the config names none */
    const char *commit_label;
    int64_t longest_range_ns; /* of one request */
    bool keeps_counts;        /* a samples:count type comes back as counts */
    int (*list_types)(struct store *store, struct time_range range, struct strlist *type_ids,
                      struct error *err);
    /* Adds each value of the label, to within `step_ns`. */
    int (*find)(struct store *store, const struct series_query *query, const char *label,
                int64_t step_ns, struct label_ranges *found, struct error *err);
    /* NULL unless, without ":delta", allocations and waits count from a process's start. */
    int (*list_scrapes)(struct store *store, const struct series_query *query,
                        struct scrape_list *scrapes, struct error *err);
    /* Appends the sum of what matches, as pprof; nothing if nothing does. */
    int (*merge)(struct store *store, const struct series_query *query, struct buffer *pprof,
                 struct error *err);
    /* `labels` is name, value, name, value... */
    int (*push)(struct store *store, const struct profile *profile, const struct strlist *labels,
                struct error *err);
};

/* What both servers call such a profile: "process_cpu", "memory" or "mutex". */
const char *series_name_of(const struct profile *profile);
/* Adds the label's value as seen at that time, to within a step. A time of 0 is passed over. */
void label_ranges_add_point(struct label_ranges *list, const char *value, int64_t time_ns,
                            int64_t step_ns);
/* The value in an array of {"name", "value"} objects, or "". */
const char *series_label_value(const json_t *labels, const char *name);

/* Adds the ids in `type_ids` that can hold a type such as "cpu" or "alloc", the best first. */
void series_rank_types(const struct strlist *type_ids, const char *type, struct strlist *ranked);
/* `selector`, which may be NULL or lack braces, with one more matcher. The caller frees it. */
char *selector_with(const char *selector, const char *label, const char *value);
/* With its braces. The caller frees it. */
char *selector_whole(const char *selector);
