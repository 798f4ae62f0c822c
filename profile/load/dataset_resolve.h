/* The second half of loading a dataset: symbols become functions, and stacks are filtered. */
#pragma once

#include "profile/load/dataset_read.h"

/* Sets the dataset's functions and nodes, and each replicate's final costs and sums. */
void dataset_resolve(struct dataset *dataset, struct arena *arena, struct raw_dataset *raw,
                     const struct selection *selection);
