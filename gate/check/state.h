/* What one run of `check` knows, and the steps that fill it in, in their order. */
#pragma once

#include "gate/check/check.h"
#include "gate/check/recording.h"
#include "gate/config/config.h"
#include "gate/git/change.h"
#include "util/scratch.h"

struct check_side {
    struct commit_id commit; /* "" if unknown */
    struct config *config;   /* NULL for a base that has none */
    struct buffer config_text;
    char *folder;          /* the config's, in this side's tree */
    bool has_stale_output; /* in its private checkout, which the build tool might keep */
    bool did_not_build;
};

struct check {
    const struct check_options *options;
    struct repo *repo;     /* NULL where built trees or running services need none */
    struct change *change; /* NULL without both commits */
    char *config_path;     /* from the repository's top; NULL for a config outside it */
    struct check_side sides[SIDE_COUNT];
    struct check_side *policy; /* the side whose config rules */
    struct strlist accepts;
    struct strlist ignored_settings;
    struct strlist warnings;
    struct scratch *scratch;
    char *cache;
    int cache_lock;
    bool swaps_checkouts; /* each side has the private checkout that is named for the other */
    struct recording recording;
};

/* commits.c: the repository, both commits, their configs and the change between them. */
int check_find_sources(struct check *check, struct error *err);
/* Whether the config has `paths` and the change touches none of them. */
bool check_is_out_of_scope(struct check *check);
/* Whether the candidate is a working tree with uncommitted changes. */
bool check_is_dirty(const struct check *check);
/* That side's config, or the candidate's for a base without one. */
const struct config *check_config(const struct check *check, enum side side);
/* A path of the config's, from the repository's top. The caller frees it. */
char *check_repo_path(const struct check *check, const char *path);

/* checkout.c: waits for any other check that uses the same cache. */
int check_lock_cache(struct check *check, struct error *err);
void check_unlock_cache(struct check *check);
int check_find_trees(struct check *check, struct error *err);
int check_build(struct check *check, struct error *err);

/* production.c */
int check_fetch_production(struct check *check, struct error *err);

/* run.c: builds, and runs the rounds into the recording. */
int check_measure(struct check *check, struct error *err);

/* drift.c: adds to a result what a second check, against a pinned release, finds. */
int check_hold_to_release(struct check *check, struct result *result, struct error *err);

/* merge.c: analyses saved recordings instead of all the above. */
int check_analyze_saved(struct check *check, struct result *result, struct error *err);
