/* Which files of a folder are profiles. */
#pragma once

#include "util/error.h"
#include "util/strlist.h"

/* Appends `path` itself, or a folder's entries in name order. An empty folder is an error. */
int profile_list_entries(const char *path, struct strlist *entries, struct error *err);
/* The same, with the files in each subfolder in its place. */
int profile_list_files(const char *path, struct strlist *files, struct error *err);
