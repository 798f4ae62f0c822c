/* The folders of cgroup v2: which ones a target means, and what is in them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/arena.h"
#include "util/error.h"
#include "util/proctree.h"
#include "util/strlist.h"

#define CGROUP_TARGET_HELP                                                                         \
    "cgroup:PATH stands for all processes in and below a cgroup, and unit:NAME for those of a "    \
    "systemd unit."

struct cgroup {
    const char *folder;
    uint64_t id;
    bool is_target; /* and not below one */
    bool has_children;
};

/* A zeroed list is empty. */
struct cgroup_list {
    struct cgroup *items;
    size_t count;
    size_t capacity;
    struct arena arena;
};

bool cgroup_is_target(const char *target);
/*
 * Adds the targets' cgroups and all below them, each once. A target that does not exist now adds a
 * line to `missing`; one that never can is an error.
 */
int cgroup_list_read(struct cgroup_list *list, const struct strlist *targets,
                     struct strlist *missing, struct error *err);
/* NULL if absent. */
const struct cgroup *cgroup_list_find(const struct cgroup_list *list, uint64_t id);
void cgroup_list_release(struct cgroup_list *list);

#define AUTO_CGROUP_LIST __attribute__((cleanup(cgroup_list_release))) struct cgroup_list

/* Adds the processes of this very cgroup. False if some are outside our pid namespace. */
bool cgroup_list_processes(const struct cgroup *cgroup, struct pid_list *pids);
/* What the kernel has charged to it and all below it; -1 if it is gone. */
int64_t cgroup_cpu_ns(const struct cgroup *cgroup);

/* The path of a process's cgroup, or NULL if the process is gone. The caller frees it. */
char *cgroup_path_of_process(pid_t pid);
/* What a cgroup's path tells, or NULL: the container's id, and "shop" for shop@2.service. */
char *cgroup_container_id(const char *path);
char *cgroup_unit_name(const char *path);
