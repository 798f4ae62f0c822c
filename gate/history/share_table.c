#include "gate/history/share_table.h"

#include <stdlib.h>

#include "gate/history/timeline_load.h"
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

    while (table->count < table->functions.count * FUNCTION_MEASURES) {
        bool is_self = table->count % FUNCTION_MEASURES == MEASURE_SELF;

        *ARRAY_PUSH(table->series, table->count, table->capacity) =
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

static void add_replicate(struct reader *reader, const struct dataset *dataset,
                          const struct replicate *replicate, const uint32_t *numbers)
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
    for (size_t s = 0; s < table->count; s++) {
        double share = sums[s / FUNCTION_MEASURES].cost[s % FUNCTION_MEASURES] / replicate->total;

        if (!table->series[s].shares && share >= reader->least_share)
            table->series[s].shares = xcalloc(reader->room, sizeof(packed_share));
        if (table->series[s].shares)
            table->series[s].shares[reader->kept] = share_pack(share);
    }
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
    for (size_t r = 0; r < dataset->replicate_count[SIDE_BASELINE]; r++)
        if (dataset->replicates[SIDE_BASELINE][r].total > 0)
            add_replicate(reader, dataset, &dataset->replicates[SIDE_BASELINE][r], numbers);
}

int share_table_read(struct share_table *table, struct timeline *timeline, double floor,
                     struct error *err)
{
    struct reader reader = {table, timeline, timeline->count, 0, FOLLOWED_PART * floor};

    if (timeline_visit(timeline, add_dataset, &reader, err) < 0)
        return -1;
    timeline->count = reader.kept;
    if (reader.kept > 0 && table->count > 0)
        return 0;
    error_set(err, "none of the stored %s profiles has a sample in a named function",
              timeline->selection.type);
    return error_hint(err, "'profduel baseline get' fetches them, and 'profduel top' shows one");
}

void share_table_release(struct share_table *table)
{
    for (size_t s = 0; s < table->count; s++)
        free(table->series[s].shares);
    free(table->series);
    intern_release(&table->functions);
}
