/*
 * The first half of loading a dataset: reads every file, takes the selected values, and joins the
 * stacks into one tree whose nodes still name symbols, as each producer spelt them.
 */
#pragma once

#include "profile/call_tree.h"
#include "profile/identity/symbols.h"
#include "profile/measure.h"

/* Each replicate's `costs` are filled; these go with them. */
struct raw_replicate {
    struct replicate *replicate;
    enum side side;
    const char *unit;
    float *sample_counts; /* by cost */
    size_t file_count;
};

struct raw_dataset {
    enum measure_family family;
    struct call_tree tree;
    struct symbol_table symbols;
    struct intern_table label_values;
    struct raw_replicate *replicates; /* of both sides */
    size_t replicate_count;
    bool has_any_values; /* before filtering */
};

/* Also sets the dataset's type, replicates and warnings, with text in `arena`. */
int dataset_read(struct raw_dataset *raw, struct dataset *dataset, struct arena *arena,
                 const struct strlist replicates[SIDE_COUNT], const struct selection *selection,
                 struct error *err);
void raw_dataset_release(struct raw_dataset *raw);
