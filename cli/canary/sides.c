#include "cli/canary/sides.h"

#include <stdlib.h>

#include "profile/format/format.h"
#include "util/file.h"
#include "util/text.h"

/* With fewer instances on a side, their spread says too little, and windows stand in for them. */
#define LEAST_INSTANCES 3

const char *const canary_side_names[SIDE_COUNT] = {"stable", "canary"};

const char *sides_folder(struct sides *sides, size_t measurement, enum side side)
{
    return arena_printf(&sides->arena, "%s/%s/%s", sides->folder,
                        sides->measurements[measurement].type, canary_side_names[side]);
}

int sides_init(struct sides *sides, const char *folder, const struct strlist *types,
               struct error *err)
{
    *sides = (struct sides){.measurements = xcalloc(types->count, sizeof(*sides->measurements)),
                            .measurement_count = types->count};
    sides->folder = arena_strdup(&sides->arena, folder);
    for (size_t i = 0; i < types->count; i++) {
        sides->measurements[i].type = types->items[i];
        for (enum side side = 0; side < SIDE_COUNT; side++) {
            const char *path = sides_folder(sides, i, side);

            if (folder_remove(path, err) < 0 || folder_make(path, err) < 0)
                return -1;
        }
    }
    return 0;
}

void sides_release(struct sides *sides)
{
    for (size_t i = 0; i < sides->measurement_count; i++)
        measurement_release(&sides->measurements[i]);
    free(sides->measurements);
    strlist_release(&sides->warnings);
    arena_release(&sides->arena);
}

void sides_choose_replicates(struct sides *sides, size_t instance_count)
{
    sides->windows_are_replicates = instance_count < LEAST_INSTANCES;
    if (sides->windows_are_replicates)
        strlist_addf_once(&sides->warnings,
                          "a side has fewer than %d instances, so windows stand in for them: a "
                          "slow host or one slow JIT compilation can look like a slow build",
                          LEAST_INSTANCES);
}

int sides_add(struct sides *sides, size_t measurement, enum side side, const struct profile *window,
              struct error *err)
{
    struct measurement *into = &sides->measurements[measurement];
    size_t number = ++sides->saved_count;
    AUTO_BUFFER path = {0};

    buffer_printf(&path, "%s/instance-", sides_folder(sides, measurement, side));
    text_add_url_encoded(&path, window->origin.instance ? window->origin.instance : "", ":");
    if (sides->windows_are_replicates) {
        buffer_printf(&path, "-%zu.pb.gz", number);
        strlist_add(&into->replicates[side], path.data);
    } else {
        strlist_addf_once(&into->replicates[side], "%s", path.data);
        if (folder_make(path.data, err) < 0)
            return -1;
        /* An instance's windows are added up, but its latest snapshot replaces the others. */
        buffer_printf(&path, "/%zu.pb.gz", fleet_type_is_snapshot(into->type) ? 0 : number);
    }
    if (!sides->sampler)
        sides->sampler = arena_strdup(&sides->arena, window->origin.sampler);
    return profile_save(window, path.data, err);
}
