/*
 * Keeps an earlier build's output from passing for that of other sources. A build tool is trusted
 * to notice an edited C or C++ file that is compiled on its own, and nothing else: Makefiles often
 * omit headers, and never depend on their flags.
 */
#pragma once

#include <time.h>

#include "gate/git/repo.h"
#include "util/digest.h"

enum rebuild {
    REBUILD_EDITED,  /* the build tool sees all that changed */
    REBUILD_TRACKED, /* every tracked file has to look new; fetched dependencies may stay */
    REBUILD_ALL,     /* nothing of the earlier build may stay */
};

/* What it takes to build `commit` where `built` was built. */
enum rebuild rebuild_between(struct repo *repo, const struct commit_id *built,
                             const struct commit_id *commit);

/* Of all in a working tree whose change a build tool might miss, compiled files among it. */
int tree_digest(struct repo *repo, struct digest *digest, struct error *err);

struct touched_file {
    char *path;
    struct timespec before;
    struct timespec after;
};

struct touched_files {
    struct touched_file *items;
    size_t count, capacity;
};

/*
 * Makes the tracked files under `top` newer than any output, and keeps their order of age. Their
 * contents stay. Restore them whether or not this succeeds.
 */
int tracked_files_touch(const char *top, struct touched_files *touched, struct error *err);
/* Gives their old times back to those that have not been written since, and releases the list. */
void tracked_files_restore(struct touched_files *touched);
