#include "profile/load/dataset_load.h"

#include <math.h>
#include <stdlib.h>

#include "profile/load/dataset_read.h"
#include "profile/load/dataset_resolve.h"
#include "profile/load/profile_files.h"
#include "util/text.h"
#include "util/units.h"

/* Two builds of one program share nearly everything; two programs, little but their runtime. */
#define LEAST_SHARED_COST 0.5
#define LEAST_SHARED_FUNCTIONS 0.5
#define MOST_NAMELESS_COST 0.5

struct dataset_storage {
    struct arena arena;
};

int dataset_list_replicates(const char *path, struct strlist *replicates, struct error *err)
{
    return profile_list_entries(path, replicates, err);
}

static void scale_replicate(struct replicate *replicate, double factor)
{
    for (size_t i = 0; i < replicate->cost_count; i++)
        replicate->costs[i].value *= factor;
    replicate->total *= factor;
    replicate->unsampled *= factor;
}

/* Counts of an unknown period get the one that gives them the timed profiles' mean total. */
static void scale_counts_to_time(struct dataset *dataset, const struct raw_dataset *raw)
{
    double totals[2] = {0};
    double counts[2] = {0};

    for (size_t r = 0; r < raw->replicate_count; r++) {
        bool is_time = text_equal(raw->replicates[r].unit, UNIT_NANOSECONDS);

        totals[is_time] += raw->replicates[r].replicate->total;
        counts[is_time]++;
    }
    for (size_t r = 0; r < raw->replicate_count; r++) {
        struct replicate *replicate = raw->replicates[r].replicate;

        if (text_equal(raw->replicates[r].unit, UNIT_NANOSECONDS))
            continue;
        if (totals[false] > 0 && totals[true] > 0)
            scale_replicate(replicate, totals[true] / counts[true] * counts[false] / totals[false]);
        replicate->requests = 0;
        replicate->duration_ns = 0;
    }
    dataset->unit = UNIT_NANOSECONDS;
    dataset->has_mixed_units = true;
    strlist_add(&dataset->warnings, "some profiles hold time and others bare counts, so only the "
                                    "functions' shares are compared");
}

static bool is_time_or_count(const char *unit)
{
    return text_equal(unit, UNIT_NANOSECONDS) || text_equal(unit, UNIT_COUNT);
}

static int unify_units(struct dataset *dataset, const struct raw_dataset *raw, struct error *err)
{
    const struct raw_replicate *first = NULL;
    bool is_mixed = false;

    for (size_t r = 0; r < raw->replicate_count; r++) {
        const struct raw_replicate *next = &raw->replicates[r];

        if (!first && next->unit)
            first = next;
        if (!first || !next->unit || text_equal(first->unit, next->unit))
            continue;
        if (!is_time_or_count(first->unit) || !is_time_or_count(next->unit)) {
            error_set(err, "'%s' is in %s, but '%s' is in %s", first->replicate->name, first->unit,
                      next->replicate->name, next->unit);
            return error_hint(err, "all profiles must measure the same thing; see --type");
        }
        is_mixed = true;
    }
    dataset->unit = first ? first->unit : UNIT_COUNT;
    if (is_mixed)
        scale_counts_to_time(dataset, raw);
    return 0;
}

/* A filter that leaves nothing is a mistake, and must not read as a program that costs nothing. */
static int check_filters(const struct raw_dataset *raw, const struct selection *selection,
                         struct error *err)
{
    if (!raw->has_any_values ||
        selection->where.count + selection->focus.count + selection->ignore.count == 0)
        return 0;
    for (size_t r = 0; r < raw->replicate_count; r++)
        if (raw->replicates[r].replicate->cost_count > 0)
            return 0;
    error_set(err, "no data: no sample is left after --where, --focus and --ignore");
    return error_hint(err, "'profduel top FILE' lists the functions, and with '--by LABEL' a "
                           "label's values; * stands for any text");
}

struct presence {
    double cost[SIDE_COUNT]; /* its own, and that of nameless frames below it */
    bool is_on[SIDE_COUNT];
};

/* Returns the side's cost that no named function accounts for. */
static double find_presence(const struct dataset *dataset, enum side side,
                            struct presence *functions)
{
    AUTO_FREE float *costs = xcalloc(dataset->stack_count, sizeof(*costs));
    AUTO_FREE bool *is_used = xcalloc(dataset->stack_count, sizeof(*is_used));

    for (size_t r = 0; r < dataset->replicate_count[side]; r++) {
        const struct replicate *replicate = &dataset->replicates[side][r];

        for (size_t i = 0; i < replicate->cost_count; i++) {
            costs[replicate->costs[i].stack] += (float)fabs(replicate->costs[i].value);
            is_used[replicate->costs[i].stack] = true;
        }
    }
    for (size_t n = dataset->stack_count; n-- > 1;) {
        struct dataset_node node = dataset->nodes[n];
        enum function_kind kind = dataset->functions[node.function].kind;

        is_used[node.parent] |= is_used[n];
        if (kind == FUNCTION_NAMED) {
            functions[node.function].cost[side] += costs[n];
            functions[node.function].is_on[side] |= is_used[n];
        } else if (kind == FUNCTION_UNNAMED) {
            costs[node.parent] += costs[n];
        }
    }
    return costs[0];
}

static void measure_overlap(struct dataset *dataset)
{
    AUTO_FREE struct presence *functions = xcalloc(dataset->function_count, sizeof(*functions));
    double nameless[] = {find_presence(dataset, SIDE_BASELINE, functions),
                         find_presence(dataset, SIDE_CANDIDATE, functions)};
    bool shares_enough = false;

    for (enum side side = 0; side < SIDE_COUNT; side++) {
        double cost = nameless[side];
        double shared_cost = 0;
        double count = 0;
        double shared_count = 0;

        for (const struct presence *f = functions; f < functions + dataset->function_count; f++) {
            bool is_shared = f->is_on[SIDE_BASELINE] && f->is_on[SIDE_CANDIDATE];

            cost += f->cost[side];
            shared_cost += is_shared ? f->cost[side] : 0;
            count += f->is_on[side];
            shared_count += is_shared;
        }
        dataset->shared_cost[side] = cost > 0 ? shared_cost / cost : 0;
        shares_enough |= cost == 0 || dataset->shared_cost[side] >= LEAST_SHARED_COST ||
                         shared_count > LEAST_SHARED_FUNCTIONS * count;
        if (nameless[side] > MOST_NAMELESS_COST * cost)
            strlist_addf_once(&dataset->warnings, "most stacks have no function names; record a "
                                                  "build that has its symbols");
    }
    dataset->shares_few_functions = !shares_enough;
    /* One build may well wait or leak only where the other does not. */
    if (dataset->shares_few_functions && !text_equal(dataset->type, "waiting") &&
        !text_ends_with(dataset->type, "leak"))
        strlist_addf(&dataset->warnings,
                     "the two sides share few functions (%s of the baseline's cost and %s of the "
                     "candidate's): are they the same program, both with symbols? --rename matches "
                     "functions whose names differ",
                     units_percent(dataset->shared_cost[SIDE_BASELINE]).text,
                     units_percent(dataset->shared_cost[SIDE_CANDIDATE]).text);
}

static void copy_label_values(struct dataset *dataset, const struct intern_table *values)
{
    struct arena *arena = &dataset->storage->arena;

    dataset->label_values = arena_alloc(arena, values->count, sizeof(char *));
    dataset->label_value_count = values->count;
    for (size_t i = 0; i < values->count; i++)
        dataset->label_values[i] = arena_strdup(arena, values->keys[i].bytes);
}

static int fill(struct dataset *dataset, struct raw_dataset *raw,
                const struct strlist replicates[SIDE_COUNT], const struct selection *selection,
                struct error *err)
{
    struct arena *arena = &dataset->storage->arena;

    if (dataset_read(raw, dataset, arena, replicates, selection, err) < 0)
        return -1;
    copy_label_values(dataset, &raw->label_values);
    dataset_resolve(dataset, arena, raw, selection);
    if (check_filters(raw, selection, err) < 0)
        return -1;
    return unify_units(dataset, raw, err);
}

int dataset_load(struct dataset **out, const struct strlist replicates[SIDE_COUNT],
                 const struct selection *selection, struct error *err)
{
    struct dataset *dataset = xcalloc(1, sizeof(*dataset));
    struct raw_dataset raw = {0};

    dataset->storage = xcalloc(1, sizeof(*dataset->storage));

    int status = fill(dataset, &raw, replicates, selection, err);

    raw_dataset_release(&raw);
    if (status < 0) {
        dataset_free(dataset);
        return -1;
    }
    if (replicates[SIDE_BASELINE].count > 0 && replicates[SIDE_CANDIDATE].count > 0)
        measure_overlap(dataset);
    *out = dataset;
    return 0;
}

void dataset_free(struct dataset *dataset)
{
    if (!dataset)
        return;
    for (enum side side = 0; side < SIDE_COUNT; side++)
        for (size_t r = 0; r < dataset->replicate_count[side]; r++)
            free(dataset->replicates[side][r].costs);
    free(dataset->functions);
    free(dataset->nodes);
    strlist_release(&dataset->warnings);
    arena_release(&dataset->storage->arena);
    free(dataset->storage);
    free(dataset);
}
