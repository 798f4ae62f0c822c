/*
 * The tables of a Firefox Profiler file. The processed format, which samply writes too, keeps each
 * as a list for each column. Gecko's own has a `schema` and a list of rows. Newer versions share
 * the tables among the threads.
 */
#pragma once

#include "profile/format/json_input.h"

#define FIREFOX_NO_ROW SIZE_MAX

struct firefox_thread {
    const json_t *root; /* of its process, in Gecko's format */
    const json_t *json;
};

/* The thread's own table, else the shared one; NULL if neither exists. */
const json_t *firefox_table(const struct firefox_thread *thread, const char *name);
/* NULL if it is absent. */
const json_t *firefox_cell(const json_t *table, const char *column, size_t row);
/* A cell that refers to a row; FIREFOX_NO_ROW for null, -1 and all else that is no row number. */
size_t firefox_index(const json_t *table, const char *column, size_t row);
/* The row count, going by one column. */
size_t firefox_length(const json_t *table, const char *column);

/* Adds a row of the frame table to the profile. */
int firefox_read_frame(struct profile *profile, const struct firefox_thread *thread, size_t row,
                       uint32_t *frame, struct error *err);
