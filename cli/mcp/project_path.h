/* Keeps the paths that a client names inside the project. */
#pragma once

#include "util/error.h"
#include "util/strlist.h"

/*
 * Appends the path, absolute and without links. Fails if it, or any link in a folder that it names,
 * leads out of `project`, and says the same whether or not something is there.
 */
int project_path_add(struct strlist *paths, const char *project, const char *path,
                     struct error *err);
