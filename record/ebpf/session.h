/*
 * A session of in-kernel sampling. It follows every process under some cgroups, or else some
 * processes and their descendants, also those that start later or live for a moment:
 *
 *     new -> (begin -> end)... -> free
 *
 * Stacks are unwound and counted in the kernel. Code is named from the very file that is mapped,
 * reached through the process's root, or else has no names. Memory is bounded, and what does not
 * fit is counted. Nothing is pinned: all is detached when we end, even by SIGKILL.
 * A file's unwind table is kept until the session is freed, so renew one that lasts for days.
 * For one thread; only `choose_group` runs on another.
 */
#pragma once

#include "profile/profile.h"
#include "record/symbols/cache.h"
#include "util/error.h"
#include "util/proctree.h"

enum { EBPF_MOST_CGROUPS = 16 };

/* A process in this group is not sampled. The number below it is reserved. */
#define EBPF_NO_GROUP UINT32_MAX

/* It may have ended by now, and then /proc has nothing on it. Valid during the call. */
struct ebpf_process {
    pid_t pid;              /* one outside our pid namespace is not sampled, and is warned of */
    pid_t parent;           /* 0 if it is outside */
    uint64_t cgroup_id;     /* of its own cgroup (v2): the inode number of that folder */
    const char *executable; /* as the process knows it; "" if unknown */
    const char *build_id;   /* of the executable; "" if it has none or cannot be read */
};

struct ebpf_settings {
    const char *type; /* "cpu"; with `pids` and no groups also "waiting" or "alloc" */
    int64_t rate_hz;
    const int *cgroup_fds; /* open folders of cgroup v2; the caller may close them afterwards */
    size_t cgroup_count;
    const struct pid_list *pids;  /* in place of cgroups */
    int launcher_execs;           /* with `pids`: see record/sampler/launcher.h */
    bool ends_at_rest;            /* with "waiting": see record/ptrace/wait_table.h */
    bool names_kernel_frames;     /* below PROFILE_KERNEL_FRAME, which else is the leaf */
    struct symbol_cache *symbols; /* may be NULL */
    /*
     * Called on the session's thread, or within one of its functions; never twice at once.
     * It is called right after each exec, and at the first sample of a process that ran before or
     * has changed its cgroup. A forked child stays in its parent's group without a call. It should
     * be quick, and must not call the session. With NULL, all are in group 0.
     */
    uint32_t (*choose_group)(void *context, const struct ebpf_process *process);
    void *context;
};

struct ebpf_group {
    uint32_t group;
    /* With its period, start, duration, sampler and warnings. CPU time is samples times period. */
    struct profile *profile;
};

/* What did not fit during one window. Each also is a warning in the profiles. */
struct ebpf_losses {
    uint64_t samples;   /* lost because the buffer of new stacks was full */
    uint64_t stacks;    /* samples that found the map of stacks full; the buffer took them */
    uint64_t processes; /* times that a process or thread found its map full */
    uint64_t files;     /* times that a file or its unwind table found its map full */
};

struct ebpf_window {
    struct ebpf_group *groups; /* those that had samples; without `choose_group`, always one */
    size_t count;
    struct ebpf_losses losses;
};

struct ebpf_session;

/* Says what is missing: support in this build, a new enough kernel, BTF, or which capability. */
int ebpf_probe(struct error *err);

/* From now on it follows processes and calls `choose_group`, also between windows. */
int ebpf_session_new(struct ebpf_session **session, const struct ebpf_settings *settings,
                     struct error *err);
/* Returns once sampling runs. */
int ebpf_session_begin(struct ebpf_session *session, struct error *err);
/* Stops sampling, and names the stacks. */
int ebpf_session_end(struct ebpf_session *session, struct ebpf_window *window, struct error *err);
void ebpf_session_free(struct ebpf_session *session);

/* Frees the profiles too, except those that the caller has taken and set to NULL. */
void ebpf_window_release(struct ebpf_window *window);
