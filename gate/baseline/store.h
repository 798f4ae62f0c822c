/*
 * One service's production profiles, by commit, wherever they are kept. A put is seen whole or not
 * at all, and any number of processes may put at once. One thread at a time may use a store.
 */
#pragma once

#include "gate/baseline/settings.h"
#include "gate/git/repo.h"
#include "profile/profile.h"

/* All of it is borrowed until the store is freed. */
struct store_place {
    const struct baseline_settings *settings; /* its `store` is the location */
    const char *service;
    const char *config_folder; /* relative paths start here */
    struct repo *repo;         /* NULL outside a repository */
};

struct stored_profile {
    const char *name;     /* what the back end knows it by */
    const char *types;    /* "cpu", "alloc-heap": see stored_profile_has_type() */
    const char *instance; /* "" if unknown */
    const char *batch;    /* the same for all files of one put */
    int64_t start_ns;     /* since the epoch */
    int64_t end_ns;       /* the same as the start, where the length is not known */
    int64_t size;         /* -1 if unknown */
    bool is_orphan;       /* its put has not finished, or never will; it is no part of a baseline */
};

/* A zeroed list is ready. */
struct stored_list {
    struct stored_profile *items;
    size_t count;
    size_t capacity;
    struct arena arena;
};

void stored_list_release(struct stored_list *list);
#define AUTO_STORED_LIST __attribute__((cleanup(stored_list_release))) struct stored_list
/* `type` is "cpu", "alloc", "heap" or "waiting"; NULL is any. */
bool stored_profile_has_type(const struct stored_profile *profile, const char *type);

struct store;

/* Whether the text names a kind of store that exists. */
int store_check_location(const char *location, struct error *err);
/* For a location from a flag, whose folder counts from the current one. The caller frees it. */
char *store_location_from_here(const char *location);
/* Does not use the network yet. The location "none" gives ERROR_NOT_FOUND. */
int store_open(struct store **store, const struct store_place *place, struct error *err);
void store_free(struct store *store);
/* For people, without credentials. */
const char *store_label(const struct store *store);
/* What the calls so far want the user to know. The caller may empty it. */
struct strlist *store_warnings(struct store *store);
/* Fails if a listing gave only this clone's own profiles, because the remote could not be asked. */
int store_check_complete(const struct store *store, struct error *err);

/*
 * Stores each profile as a replicate of the commit. It sets their origin's service, commit and
 * source, and a missing start time; the instance, build id and requests are the caller's to set.
 */
int store_put(struct store *store, const struct commit_id *commit,
              const struct profile_list *profiles, struct error *err);
/* Appends the ids that may have profiles. Those from a label may be abbreviated. */
int store_list_commits(struct store *store, struct strlist *commits, struct error *err);
/* Says that all of these commits will be listed, which saves round trips. */
int store_prefetch(struct store *store, const struct strlist *commits, struct error *err);
/* Fills an empty list with the commit's profiles of that type (NULL: any), newest first. */
int store_list(struct store *store, const char *commit, const char *type, struct stored_list *list,
               struct error *err);
/* Appends gzipped pprof. ERROR_NOT_FOUND, with the reason, if it is gone, damaged or empty. */
int store_get(struct store *store, const char *commit, const struct stored_profile *profile,
              struct buffer *out, struct error *err);
/* Not for a store that can be queried. */
int store_delete(struct store *store, const char *commit, const struct strlist *names,
                 struct error *err);

/* For Pyroscope and Parca, which keep profiles by label and time. */
struct store_query {
    const char *selector; /* {a="b",c=~"d.*"}, with or without the braces; NULL: the service's */
    const char *type;     /* "cpu", "alloc", "heap" or "waiting"; NULL: cpu */
    int64_t start_ns;     /* since the epoch */
    int64_t end_ns;
    size_t windows;   /* equal parts of that time; 0 is 1 */
    bool by_instance; /* a profile for each instance in each window, else their sum */
};

bool store_can_query(const struct store *store);
/*
 * Appends the profiles that have samples, with their start, duration and instance set.
 * ERROR_NOT_FOUND if none has.
 */
int store_query(struct store *store, const struct store_query *query, struct profile_list *profiles,
                struct error *err);
