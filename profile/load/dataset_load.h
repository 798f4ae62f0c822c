/* Reads profile files into a dataset. */
#pragma once

#include "profile/dataset.h"

/* Appends the replicates of one side: the file itself, or each file and subfolder of a folder. */
int dataset_list_replicates(const char *path, struct strlist *replicates, struct error *err);

/* Reads both sides' replicates, on all cores. One side may be empty. */
int dataset_load(struct dataset **dataset, const struct strlist replicates[SIDE_COUNT],
                 const struct selection *selection, struct error *err);
void dataset_free(struct dataset *dataset);
