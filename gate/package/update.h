/*
 * The packages whose versions the change moves, up or down. A recording keeps them, so that a
 * finding can name them without the repository. A zeroed list is empty.
 */
#pragma once

#include "gate/git/change.h"
#include "gate/package/ecosystem.h"
#include "util/arena.h"
#include "util/json.h"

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

void package_updates_from_git(struct package_updates *updates, const struct change *change);
/* An array, which the caller owns. */
json_t *package_updates_to_json(const struct package_updates *updates);
/* Takes NULL as an empty array. Release the list whether or not this fails. */
int package_updates_from_json(struct package_updates *updates, const json_t *list,
                              struct error *err);
void package_updates_release(struct package_updates *updates);

/* The update of the package that holds the function, or NULL. Borrowed. */
const struct package_update *package_updates_find(const struct package_updates *updates,
                                                  const struct dataset_function *function);
