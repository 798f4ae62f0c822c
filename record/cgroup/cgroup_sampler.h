/*
 * Samples the machine code of every process in and below some cgroups, also of those that start
 * later or live for a moment. The caller sorts the processes into groups, and each gets a profile.
 *
 *     open -> (begin -> end)... -> close
 *
 * What a session learns of files stays until it is closed. Nothing of it outlives our process.
 */
#pragma once

#include "profile/profile.h"
#include "record/symbols/cache.h"
#include "util/error.h"

/* The samples of a process in this group are dropped. */
#define CGROUP_NO_GROUP UINT32_MAX

struct cgroup_process {
    pid_t pid;            /* it may have ended by now */
    uint64_t cgroup_id;   /* the inode of its own cgroup's folder */
    const char *build_id; /* of its executable; NULL or "" if the sampler does not know it */
};

struct cgroup_settings {
    const char *sampler; /* the first to try; may be NULL */
    const char *type;
    int64_t rate_hz;
    const int *cgroup_fds; /* open folders of cgroup v2, none below another; only for `open` */
    size_t cgroup_count;
    struct symbol_cache *symbols;
    /* Gives a small number. Called on another thread for a new process, and after each exec. */
    uint32_t (*choose_group)(void *context, const struct cgroup_process *process);
    void *context;
};

struct group_profile {
    uint32_t group;
    struct profile *profile; /* may be taken, and set to NULL */
};

/* A zeroed one is empty. */
struct cgroup_window {
    struct group_profile *items;
    size_t count;
    size_t capacity;
    uint64_t lost_samples;
    uint64_t full_maps; /* times that something found no room in a map of the kernel's */
};

void cgroup_window_add(struct cgroup_window *window, uint32_t group, struct profile *profile);
void cgroup_window_release(struct cgroup_window *window);

struct cgroup_sampler {
    const char *name;
    const char *const *types; /* ends in NULL */
    int (*open)(void **session, const struct cgroup_settings *settings, struct error *err);
    int (*begin)(void *session, struct error *err);
    int (*end)(void *session, struct cgroup_window *window, struct error *err);
    void (*close)(void *session);
};

extern const struct cgroup_sampler ebpf_cgroup_sampler;
extern const struct cgroup_sampler perf_cgroup_sampler;

struct cgroup_session {
    const struct cgroup_sampler *sampler; /* NULL unless it is open */
    void *state;
};

/*
 * Opens the first sampler that fits the settings and works here. Adds to `refusals` why each before
 * it did not. False if that leaves none.
 */
bool cgroup_session_open(struct cgroup_session *session, const struct cgroup_settings *settings,
                         struct strlist *refusals);
void cgroup_session_close(struct cgroup_session *session);
