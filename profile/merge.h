/* Several profiles as one. */
#pragma once

#include "profile/dataset.h"
#include "profile/profile.h"
#include "util/error.h"

/*
 * Adds the samples, duration and counts of `from`. Types of one name are one type, and their units
 * must convert. Of the period and the origin's texts, only what the two agree on is kept.
 */
int profile_merge(struct profile *into, const struct profile *from, struct error *err);
/* Reads and merges files, and the files in folders. Errors name the file. */
int profile_load_merged(struct profile **profile, const struct strlist *paths, struct error *err);
/* One side's costs, under the dataset's names. */
struct profile *profile_from_dataset(const struct dataset *dataset, enum side side);
