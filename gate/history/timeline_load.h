/* Reads a timeline's profiles from its store, without those that are gone or damaged. */
#pragma once

#include "gate/history/timeline.h"

/* The entries become two sides' replicates. */
int timeline_load(struct timeline *timeline, const struct entry_list sides[SIDE_COUNT],
                  const char *by_label, struct dataset **dataset, struct error *err);

typedef void (*dataset_visitor)(void *context, const struct dataset *dataset);

/*
 * Visits all entries in order, a few at a time, as the baseline side of a dataset. One that cannot
 * be read, or has nothing that the selection asks for, is left out with a warning. That is an error
 * only where no entry is left.
 */
int timeline_visit(struct timeline *timeline, dataset_visitor visit, void *context,
                   struct error *err);
/* Which entry a replicate of such a dataset is. */
size_t timeline_entry_of(const struct replicate *replicate);
