/* Finds production's profiles for a commit, in whichever store the settings name. */
#pragma once

#include "gate/baseline/settings.h"
#include "gate/git/repo.h"

/* Fetched files are named PREFIX0001-cpu.pb.gz and so on. */
#define BASELINE_FILE_PREFIX "production-"

struct baseline_query {
    const struct baseline_settings *settings;
    const char *service;
    const char *config_folder; /* a relative folder store starts here */
    struct repo *repo;         /* NULL outside a repository: only the very commit is looked for */
    struct commit_id commit;
    const char *type; /* one of stored_types; NULL: all that are stored */
};

struct baseline {
    struct commit_id commit; /* whose profiles these are */
    int64_t behind;          /* commits between it and the one asked for; -1 if unknown */
    int64_t newest_ns;       /* when the newest profile was recorded, since the epoch */
    char store[256];         /* for people, without credentials */
    struct strlist replicates;
    struct strlist warnings;
};

/*
 * Writes the profiles of the commit, of its nearest ancestor that has some, or of the ref that the
 * settings name, into `folder`. ERROR_NOT_FOUND means that the store has none; any other failure
 * that it could not be asked.
 */
int baseline_fetch(struct baseline *baseline, const struct baseline_query *query,
                   const char *folder, struct error *err);
void baseline_release(struct baseline *baseline);

/* For `doctor`: appends a line on what the store has for any commit. It fails like the above. */
int baseline_probe(const struct baseline_query *query, struct buffer *summary, struct error *err);
