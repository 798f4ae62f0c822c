/*
 * The folder that a check writes, and that every verdict is drawn from, so that `--from` repeats
 * one exactly:
 *
 *     run.json                    what was run, the policy flags, and each round's metrics
 *     config.yml                  the rules in force
 *     change.json                 the edited functions, and where the trees lay
 *     MEASURE/base/001.pb.gz, MEASURE/candidate/001.pb.gz      one round each: cpu, alloc...
 *     machine-code.json           digests of the sampled native functions
 *     counts/base/, counts/candidate/      instructions, as a witness for a doubtful rise
 *     survey/base/001.pb.gz       a rough profile of each route alone, numbered as in run.json
 *     routes/001/cpu/base/        the rounds of each route that the replay was aimed at; counts/
 * too soak/MEASURE/candidate/     snapshots of a long-lived process that seemed to leak
 *     phases/METRIC/TYPE/base/    profiles that name the cause of a rise in start-up and the like
 *     production/TYPE/            the baseline
 *     confirm/                    a recording of the fresh rounds on which suspects were tested
 */
#pragma once

#include "gate/check/manifest.h"
#include "gate/config/policy_settings.h"

#define RECORDING_CONFIG "config.yml"
#define RECORDING_COUNTS "counts"
#define RECORDING_SURVEY "survey"
#define RECORDING_CONFIRMATION "confirm"

struct recording {
    char *folder;
    struct manifest manifest;
};

/* Makes the folder, or empties it of an earlier check's files. Others' files stay. */
int recording_create(struct recording *recording, const char *folder, struct error *err);
/* Fails unless the folder holds a whole recording. */
int recording_open(struct recording *recording, const char *folder, struct error *err);
/* Writes the manifest, which makes the recording whole. */
int recording_finish(struct recording *recording, struct error *err);
void recording_release(struct recording *recording);

/* `measure` is a folder of the table of measures. Several windows go into a folder of their own.
 * Rounds count from 1. */
int recording_add_round(const struct recording *recording, const char *measure, enum side side,
                        size_t round, struct profile *const *windows, size_t count,
                        struct error *err);
int recording_drop_folder(const struct recording *recording, const char *measure,
                          struct error *err);
/* Appends nothing for a measure that was not recorded. */
int recording_list_rounds(const struct recording *recording, const char *measure, enum side side,
                          struct strlist *replicates, struct error *err);

/* Release the survey either way. The recording has one. */
int recording_load_survey(const struct recording *recording, const struct policy_settings *policy,
                          struct route_survey *survey, struct error *err);

/* The folder, within a recording, of a measure of an aimed route. The caller frees it. */
char *recording_route_folder(size_t index, const char *measure);
/* The folder, within a recording, of a measure's soak. The caller frees it. */
char *recording_soak_folder(const char *measure);
/* Likewise, of the profiles of one `type` that explain a phase's metric. */
char *recording_phase_folder(const char *metric, const char *type);

/* The caller frees it. */
char *recording_production_folder(const struct recording *recording, const char *type);
int recording_list_production(const struct recording *recording, const char *type,
                              struct strlist *replicates, struct error *err);
