/*
 * The packages whose versions the change moves, up or down. A recording keeps them as
 * packages.json, so that a finding can name them without the repository. A zeroed list is empty.
 */
#pragma once

#include "gate/git/change.h"
#include "gate/package/ecosystem.h"
#include "util/arena.h"

#define PACKAGE_UPDATES_FILE "packages.json"

struct package_update {
    const struct ecosystem *ecosystem;
    const char *name;
    const char *versions[SIDE_COUNT]; /* where there are several, those that the other side lacks */
    /* The manifest's changed line, or the lock file's if no manifest changed. */
    const char *file;
    uint32_t line; /* 0 if unknown */
};

struct package_updates {
    struct package_update *items;
    size_t count;
    size_t capacity;
    struct arena arena;
};

void package_updates_from_git(struct package_updates *updates, struct repo *repo,
                              const struct commit_id *base, struct change *change);
int package_updates_save(const struct package_updates *updates, const char *path,
                         struct error *err);
/* Release the list whether or not this fails. */
int package_updates_load(struct package_updates *updates, const char *path, struct error *err);
void package_updates_release(struct package_updates *updates);

/* The update of the package that holds the function, or NULL. Borrowed. */
const struct package_update *package_updates_find(const struct package_updates *updates,
                                                  const struct dataset_function *function);
