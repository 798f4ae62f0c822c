/* The second half of loading a dataset: symbols become functions, and stacks are filtered. */
#pragma once

#include "profile/load/dataset_read.h"

/* Sets the dataset's functions and nodes, and each replicate's final costs and sums. */
void rewrite_gathered(struct dataset *dataset, struct arena *arena, struct gathered *gathered,
                      const struct selection *selection);
