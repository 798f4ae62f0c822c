/*
 * The folder that a check writes, and that every verdict is drawn from, so that `--from` repeats
 * one exactly:
 *
 *     run.json                       what was run, and each round's latencies
 *     config.yml                     the rules in force
 *     PART/base/001.pb.gz, PART/candidate/001.pb.gz       one round each; PART is cpu, alloc...
 *     soak/PART/candidate/001.pb.gz  snapshots of a long-lived process, where PART seemed to leak
 *     production/TYPE/               the baseline
 *     confirm/                       a recording of the fresh rounds on which suspects were retried
 */
#pragma once

#include "profile/dataset.h"
#include "util/json.h"

#define RECORDING_FORMAT 1
#define RECORDING_CONFIG "config.yml"
#define RECORDING_CONFIRMATION "confirm"

/* "base" and "candidate" */
extern const char *const side_names[SIDE_COUNT];

struct recording {
    char *folder;
    json_t *manifest;
};

/* Makes the folder, or empties it of an earlier check's files. Others' files stay. */
int recording_create(struct recording *recording, const char *folder, struct error *err);
/* Fails unless the folder holds a whole recording. */
int recording_open(struct recording *recording, const char *folder, struct error *err);
/* Writes the manifest, which makes the recording whole. */
int recording_finish(struct recording *recording, struct error *err);
void recording_release(struct recording *recording);

/* Several windows go into a folder of their own. Rounds count from 1. */
int recording_add_round(const struct recording *recording, const char *part, enum side side,
                        size_t round, struct profile *const *windows, size_t count,
                        struct error *err);
int recording_drop_part(const struct recording *recording, const char *part, struct error *err);
/* Appends nothing for a part that was not recorded. */
int recording_list_rounds(const struct recording *recording, const char *part, enum side side,
                          struct strlist *replicates, struct error *err);

/* The part that holds the soak for another. The caller frees it. */
char *recording_soak_part(const char *part);

/* The caller frees it. */
char *recording_production_folder(const struct recording *recording, const char *type);
int recording_list_production(const struct recording *recording, const char *type,
                              struct strlist *replicates, struct error *err);
