/* What one run of `check` knows, and the steps that fill it in, in their order. */
#pragma once

#include "gate/check/recording.h"
#include "gate/config/config.h"
#include "gate/git/change.h"
#include "util/scratch.h"

enum policy_source { POLICY_FROM_BASE, POLICY_FROM_CANDIDATE };

/* A side's flags. */
struct side_options {
    const char *revision;
    const char *built_folder;
    const char *url;
    struct strlist pids;
};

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
    bool from;
    struct policy_options policy;
};

struct job_side {
    struct commit_id commit; /* "" if unknown */
    struct config *config;   /* NULL for a base that has none */
    struct buffer config_text;
    char *folder; /* the config's, in this side's tree */
};

struct job {
    const struct check_options *options;
    struct repo *repo;     /* NULL where built trees or running services need none */
    struct change *change; /* NULL without both commits */
    char *config_path;     /* from the repository's top; NULL for a config outside it */
    struct job_side sides[SIDE_COUNT];
    struct job_side *policy; /* the side whose config rules */
    struct strlist accepts;
    struct strlist ignored_settings;
    struct strlist warnings;
    struct scratch *scratch;
    char *cache;
    int cache_lock;
    struct recording recording;
};

/* sources.c: the repository, both commits, their configs and the change between them. */
int job_find_sources(struct job *job, struct error *err);
/* Whether the config has `paths` and the change touches none of them. */
bool job_is_out_of_scope(struct job *job);
/* Whether the candidate is a working tree with uncommitted changes. */
bool job_is_dirty(const struct job *job);
/* That side's config, or the candidate's for a base without one. */
const struct config *job_config(const struct job *job, enum side side);
/* A path of the config's, from the repository's top. The caller frees it. */
char *job_repo_path(const struct job *job, const char *path);

/* trees.c: waits for any other check that uses the same cache. */
int job_lock_cache(struct job *job, struct error *err);
void job_unlock_cache(struct job *job);
int job_check_out(struct job *job, struct error *err);
int job_build(struct job *job, struct error *err);

/* production.c */
int job_fetch_production(struct job *job, struct error *err);

/* measure.c: builds, and runs the rounds into the recording. */
int job_measure(struct job *job, struct error *err);

/* merge.c: judges saved recordings instead of all the above. */
int job_merge(struct job *job, const struct strlist *folders, json_t **result, struct error *err);
