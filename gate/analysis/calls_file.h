/* A recording's counts of calls, as a file. */
#pragma once

#include "stats/model/call_counts.h"
#include "util/error.h"
#include "util/json.h"

#define CALLS_FILE "calls.json"
#define CALLS_FORMAT 1

int calls_file_save(const struct call_counts *counts, const char *path, struct error *err);
/* For these two, the counts start zeroed, and are to be released in either case. */
int calls_file_load(struct call_counts *counts, const char *path, struct error *err);
int calls_file_parse(struct call_counts *counts, const json_t *document, struct error *err);
