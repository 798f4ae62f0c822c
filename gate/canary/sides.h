/* Gets the profiles of a canary check's two sides into folders, as replicates for the verdict. */
#pragma once

#include "gate/canary/fleet.h"
#include "gate/verdict/verdict.h"

struct sides {
    const char *folder; /* gets TYPE/stable and TYPE/canary */
    struct measurement *measurements;
    size_t measurement_count;
    const char *sampler; /* of live profiles; NULL if there are none */
    double requests[SIDE_COUNT];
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

/* Records both sides' instances over the same windows, for `duration_ns` of each type. */
int sides_record(struct sides *sides, const struct strlist targets[SIDE_COUNT],
                 struct fleet_options *options, int64_t duration_ns, struct error *err);
