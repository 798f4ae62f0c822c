/* The submodules of a private checkout. */
#pragma once

#include "gate/git/objects.h"

/*
 * Fills each submodule's folder under `folder`, from the user's copy where there is one, else from
 * its URL. One that cannot be fetched stays empty only if it is empty in the user's tree too.
 */
int submodules_check_out(struct repo *repo, const struct commit_id *commit, const char *folder,
                         struct error *err);
