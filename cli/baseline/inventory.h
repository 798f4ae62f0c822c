/* All that a store has for a service, for `baseline list` and `baseline prune`. */
#pragma once

#include "cli/baseline/session.h"

struct commit_entry {
    char *commit;
    struct stored_list profiles; /* newest first, orphans included; never empty */
};

struct inventory {
    struct commit_entry *items; /* newest first */
    size_t count;
};

/* Of one revision, or of all commits if that is NULL. Release it whether this succeeds or not. */
int inventory_load(struct inventory *inventory, const struct store_session *session,
                   const char *revision, struct error *err);
void inventory_release(struct inventory *inventory);

#define AUTO_INVENTORY __attribute__((cleanup(inventory_release))) struct inventory
