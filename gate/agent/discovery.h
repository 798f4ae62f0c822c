/*
 * Tells which service and commit a process runs. The processes of a cgroup that say the same of
 * themselves form a group. What a group does not say, it takes from the others in its cgroup, if
 * they agree. Threads may share a discovery. It only grows, so renew it from time to time.
 */
#pragma once

#include "gate/agent/cgroup_tree.h"
#include "record/cgroup/cgroup_sampler.h"
#include "record/runtime/runtime.h"
#include "util/options.h"

struct discovery_options {
    struct strlist service_from;
    struct strlist commit_from;
    const char *containers; /* a shell command */
    const char *builds;     /* a file */
};

extern const struct option discovery_flags[];

struct discovery_defaults {
    const char *forced_service; /* for every process; may be NULL */
    const char *service;        /* for one that names none; NULL: its unit's name, or "default" */
    bool has_commit;            /* the caller knows the commit of one that names none */
};

/* The texts live as long as the discovery, and equal ones have one address. */
struct identity {
    uint64_t cgroup_id;
    const char *service;
    const char *commit; /* as the process gives it; NULL: the caller's */
    const char *instance;
};

enum identity_state {
    IDENTITY_KNOWN,
    IDENTITY_NO_COMMIT,
    IDENTITY_UNCLEAR, /* its cgroup is gone, or holds several builds that it could belong to */
};

struct discovery;

/* Fails for options that can never work. */
int discovery_check_options(const struct discovery_options *options, struct error *err);
/* Borrows both. */
struct discovery *discovery_new(const struct discovery_options *options,
                                const struct discovery_defaults *defaults);
void discovery_free(struct discovery *discovery);

/* From now on, only the groups that are met again speak for their cgroups. */
void discovery_begin_window(struct discovery *discovery);
/* Learns the cgroups' paths, asks for the labels of new containers, and reads the list of builds.
 */
void discovery_update(struct discovery *discovery, const struct cgroup_list *cgroups,
                      struct strlist *warnings);
/* Whether processes that were left out may now be known, or there is no room for more. */
bool discovery_is_stale(struct discovery *discovery);

/* CGROUP_NO_GROUP if there is no room for another. */
uint32_t discovery_group_of(struct discovery *discovery, const struct cgroup_process *process);
/* Fits `choose_group`: the same, but a process that cannot have a commit is left out. */
uint32_t discovery_choose_group(void *discovery, const struct cgroup_process *process);
/* For a group that was active in this window. */
void discovery_note_group(struct discovery *discovery, uint32_t group);
enum identity_state discovery_identify(struct discovery *discovery, uint32_t group,
                                       struct identity *identity);
/* Looked up once for each executable. NULL if the process is gone, or we may not look at it. */
const struct runtime *discovery_runtime_of(struct discovery *discovery, pid_t pid);
/* How often a process found no room, since the last call. */
uint64_t discovery_take_overflows(struct discovery *discovery);
