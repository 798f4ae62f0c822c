/* One whole check, as a function. It prints nothing; its progress goes to util/log.h. */
#pragma once

#include "gate/config/policy_settings.h"
#include "gate/result/result.h"

enum policy_source { POLICY_FROM_BASE, POLICY_FROM_CANDIDATE };

struct side_options {
    const char *revision;
    const char *built_folder;
    const char *url;
    struct strlist pids;
};

/* The flags of `profduel check`. Zeroed options compare the working tree with its base. */
struct check_options {
    struct side_options sides[SIDE_COUNT];
    const char *config_path;
    const char *out;
    const char *cache;
    int64_t budget_ns;
    int policy_source;
    bool no_base_build;
    bool post;
    bool calibrate;
    bool shard;
    /*
     * One of many checks of the current repository's commits. The checkouts then swap sides where
     * that saves a build, and a config in another repository does not lead there.
     */
    bool is_of_history;
    bool is_of_drift; /* the second check, against the pinned release */
    bool counts_first;
    const struct strlist *from; /* NULL, or saved recordings to analyse in place of running */
    struct policy_options policy;
};

/*
 * Records, analyses, saves the reports, and posts them if that is asked for. A shard only records,
 * and its result has nothing but warnings. Release the result whether or not this succeeds.
 */
int check_run(const struct check_options *options, struct result *result, struct error *err);
/* Builds the named base, or else HEAD, into the cache, where a later check finds it. */
int check_build_only(const struct check_options *options, struct error *err);
/* The result's document with the CI run's links, as check_run() saved it. The caller owns it. */
json_t *check_result_to_json(const struct result *result);
