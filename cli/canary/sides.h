/* Gets the profiles of a canary check's two sides into folders, as replicates for the verdict. */
#pragma once

#include "cli/baseline/session.h"
#include "gate/analysis/analysis.h"
#include "gate/canary/fleet.h"

struct sides {
    const char *folder; /* gets TYPE/stable and TYPE/canary */
    struct measurement *measurements;
    size_t measurement_count;
    bool windows_are_replicates; /* else instances are */
    size_t saved_count;
    const char *sampler; /* NULL if unknown */
    struct strlist warnings;
    struct arena arena;
};

extern const char *const canary_side_names[SIDE_COUNT];

/* Makes a measurement for each type, and an empty folder for each of its sides. */
int sides_init(struct sides *sides, const char *folder, const struct strlist *types,
               struct error *err);
void sides_release(struct sides *sides);
/* Borrowed until the release. */
const char *sides_folder(struct sides *sides, size_t measurement, enum side side);
/* Says how many instances the smaller side has, which decides what counts as a replicate. */
void sides_choose_replicates(struct sides *sides, size_t instance_count);
/* Saves one window of the instance that its origin names. Older windows come first. */
int sides_add(struct sides *sides, size_t measurement, enum side side, const struct profile *window,
              struct error *err);

/* Records both sides' instances over the same windows, for `duration_ns` of each type. */
int sides_record(struct sides *sides, const struct strlist targets[SIDE_COUNT],
                 const struct fleet_options *options, int64_t duration_ns, struct error *err);

struct stored_side {
    const char *selector; /* {label="value"} or commit:REV */
    int64_t start_ns;     /* since the epoch */
    int64_t end_ns;
};

bool sides_is_selector(const char *target);
/* Takes both sides from the session's store. */
int sides_fetch(struct sides *sides, struct store_session *session,
                const struct stored_side stored[SIDE_COUNT], struct error *err);
