#include "gate/history/share_table.h"

#include <stdlib.h>

#include "gate/history/timeline_load.h"
#include "profile/identity/origin.h"
#include "util/file.h"
#include "util/text.h"

/* Shares count as 0 until one reaches this part of the floor, too little to make a finding. */
#define FOLLOWED_PART 0.5
/* For a profile whose values say nothing of its samples; its windows' scatter then decides. */
#define ASSUMED_SAMPLES 1e6

struct function_sums {
    double cost[FUNCTION_MEASURES];
    size_t last_cost; /* that went through it, so that recursion counts once */
};

struct reader {
    struct share_table *table;
    struct timeline *timeline;
    size_t room; /* of each series */
    size_t kept; /* entries */
    double least_share;
};

/* Lines and folders differ between builds, but two static functions may have one name. */
static char *key_of(const struct dataset_function *function)
{
    return xasprintf("%s\n%s", function->name, path_name(function->file));
}

uint32_t share_table_find(const struct share_table *table, const struct dataset_function *function)
{
    AUTO_FREE char *key = key_of(function);

    return intern_find_text(&table->functions, key);
}

static uint32_t add_function(struct share_table *table, const struct dataset_function *function)
{
    AUTO_FREE char *key = key_of(function);
    uint32_t number = intern_add_text(&table->functions, key);

    while (table->series.count < table->functions.count * FUNCTION_MEASURES) {
        bool is_self = table->series.count % FUNCTION_MEASURES == MEASURE_SELF;

        *ARRAY_PUSH(table->series.items, table->series.count, table->series.capacity) =
            (struct share_series){.is_self = is_self};
    }
    return number;
}

/* As in a check, frames without a name are charged to their named caller. */
static void sum_costs(const struct dataset *dataset, const struct replicate *replicate,
                      const uint32_t *numbers, struct function_sums *sums)
{
    for (size_t i = 0; i < replicate->cost_count; i++) {
        struct dataset_cost cost = replicate->costs[i];
        bool is_leaf = true;

        for (uint32_t node = cost.stack; node != 0; node = dataset->nodes[node].parent) {
            uint32_t number = numbers[dataset->nodes[node].function];

            if (number == INTERN_ABSENT || sums[number].last_cost == i + 1)
                continue;
            sums[number].cost[MEASURE_SELF] += is_leaf ? cost.value : 0;
            sums[number].cost[MEASURE_INCLUSIVE] += cost.value;
            sums[number].last_cost = i + 1;
            is_leaf = false;
        }
    }
}

/* The innermost named function, and the nearest own function that calls it. */
struct part_key {
    uint32_t leaf, caller;
};

/* Returns each stack's part, or INTERN_ABSENT for one without a named function. */
static uint32_t *add_parts(struct share_table *table, const struct dataset *dataset,
                           const uint32_t *numbers)
{
    AUTO_FREE bool *is_own = xcalloc(dataset->function_count, sizeof(bool));
    AUTO_FREE uint32_t *innermost_own = xcalloc(dataset->stack_count, sizeof(uint32_t));
    uint32_t *parts = xcalloc(dataset->stack_count, sizeof(*parts));

    for (size_t f = 0; f < dataset->function_count; f++)
        is_own[f] = !function_looks_like_library(&dataset->functions[f]);
    innermost_own[0] = parts[0] = INTERN_ABSENT;
    for (size_t stack = 1; stack < dataset->stack_count; stack++) {
        struct dataset_node node = dataset->nodes[stack];
        struct part_key key = {numbers[node.function], innermost_own[node.parent]};

        innermost_own[stack] = key.caller;
        parts[stack] = parts[node.parent];
        if (key.leaf == INTERN_ABSENT)
            continue;
        if (is_own[node.function])
            innermost_own[stack] = key.leaf;
        parts[stack] = intern_add(&table->part_keys, &key, sizeof(key));
        if (parts[stack] == table->parts.count)
            *ARRAY_PUSH(table->parts.items, table->parts.count, table->parts.capacity) =
                (struct share_series){.is_self = true};
    }
    return parts;
}

static void set_share(const struct reader *reader, struct share_series *series, double share)
{
    if (!series->shares && share >= reader->least_share)
        series->shares = xcalloc(reader->room, sizeof(packed_share));
    if (series->shares)
        series->shares[reader->kept] = share_pack(share);
}

static void set_part_shares(const struct reader *reader, const struct replicate *replicate,
                            const uint32_t *parts)
{
    const struct series_list *list = &reader->table->parts;
    AUTO_FREE double *costs = xcalloc(list->count, sizeof(double));

    for (size_t i = 0; i < replicate->cost_count; i++)
        if (parts[replicate->costs[i].stack] != INTERN_ABSENT)
            costs[parts[replicate->costs[i].stack]] += replicate->costs[i].value;
    for (size_t part = 0; part < list->count; part++)
        set_share(reader, &list->items[part], costs[part] / replicate->total);
}

static void add_replicate(struct reader *reader, const struct dataset *dataset,
                          const struct replicate *replicate, const uint32_t *numbers,
                          const uint32_t *parts)
{
    struct share_table *table = reader->table;
    AUTO_FREE struct function_sums *sums = xcalloc(table->functions.count, sizeof(*sums));
    struct timeline_entry *entry = &reader->timeline->entries[reader->kept];

    *entry = reader->timeline->entries[timeline_entry_of(replicate)];
    entry->total = replicate->total;
    entry->samples = replicate->samples > 0 ? replicate->samples : ASSUMED_SAMPLES;
    /* A total in another unit than the first profiles' cannot be set against requests or time. */
    if (text_equal(dataset->unit, reader->timeline->unit)) {
        entry->requests = replicate->requests;
        entry->duration_ns = replicate->duration_ns;
    }
    sum_costs(dataset, replicate, numbers, sums);
    for (size_t s = 0; s < table->series.count; s++)
        set_share(reader, &table->series.items[s],
                  sums[s / FUNCTION_MEASURES].cost[s % FUNCTION_MEASURES] / replicate->total);
    set_part_shares(reader, replicate, parts);
    reader->kept++;
}

static void add_dataset(void *context, const struct dataset *dataset)
{
    struct reader *reader = context;
    struct timeline *timeline = reader->timeline;
    AUTO_FREE uint32_t *numbers = xcalloc(dataset->function_count, sizeof(*numbers));

    if (reader->kept == 0)
        timeline->unit = arena_strdup(&timeline->arena, dataset->unit);
    for (size_t f = 0; f < dataset->function_count; f++)
        numbers[f] = dataset->functions[f].kind == FUNCTION_NAMED
                         ? add_function(reader->table, &dataset->functions[f])
                         : INTERN_ABSENT;

    AUTO_FREE uint32_t *parts = add_parts(reader->table, dataset, numbers);

    for (size_t r = 0; r < dataset->replicate_count[SIDE_BASELINE]; r++)
        if (dataset->replicates[SIDE_BASELINE][r].total > 0)
            add_replicate(reader, dataset, &dataset->replicates[SIDE_BASELINE][r], numbers, parts);
}

int share_table_read(struct share_table *table, struct timeline *timeline, double floor,
                     struct error *err)
{
    struct reader reader = {table, timeline, timeline->count, 0, FOLLOWED_PART * floor};

    if (timeline_visit(timeline, add_dataset, &reader, err) < 0)
        return -1;
    timeline->count = reader.kept;
    if (reader.kept > 0 && table->series.count > 0)
        return 0;
    error_set(err, "none of the stored %s profiles has a sample in a named function",
              timeline->selection.type);
    return error_hint(err, "'profduel baseline get' fetches them, and 'profduel top' shows one");
}

static void release_series(struct series_list *list)
{
    for (size_t s = 0; s < list->count; s++)
        free(list->items[s].shares);
    free(list->items);
}

void share_table_release(struct share_table *table)
{
    release_series(&table->series);
    release_series(&table->parts);
    intern_release(&table->part_keys);
    intern_release(&table->functions);
}
