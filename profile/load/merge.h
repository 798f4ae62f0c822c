/* Several profiles as one. */
#pragma once

#include "profile/dataset.h"
#include "profile/profile.h"
#include "util/error.h"

/* Adds one of `from`'s frames and its function, and gives the frame's number in `into`. */
uint32_t profile_copy_frame(struct profile *into, const struct profile *from, uint32_t number);
/* Types of one name are one type, and their units must convert. */
int profile_add_samples_of(struct profile *into, const struct profile *from, struct error *err);
/*
 * Reads files, and the files in folders, and adds up their samples, durations and counts. Types of
 * one name are one type, and their units must convert. Of the period and the origin's texts, only
 * what all agree on is kept. Errors name the file.
 */
int profile_load_merged(struct profile **profile, const struct strlist *paths, struct error *err);
/* One side's costs, under the dataset's names. */
struct profile *profile_from_dataset(const struct dataset *dataset, enum side side);
