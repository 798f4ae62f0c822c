/* Which processes are sampled, and in which group. */
#pragma once

#include "record/ebpf/bpf/mappings.h"

static __always_inline bool is_in_cgroups(void)
{
    for (__u32 i = 0; i < settings.cgroup_count; i++)
        if (bpf_current_task_under_cgroup(&cgroups, i) == 1)
            return true;
    return false;
}

static __always_inline void add_process(__u32 pid, const struct followed_process *process)
{
    if (bpf_map_update_elem(&processes, &pid, process, BPF_ANY) < 0)
        COUNT_LOSS(processes);
}

/* The current process, or NULL if it is none of ours. */
static __always_inline struct followed_process *find_process(void)
{
    if (settings.cgroup_count && (!is_in_cgroups() || !current_task()->tgid))
        return NULL;

    __u32 pid = process_id(current_task());
    struct followed_process *process = bpf_map_lookup_elem(&processes, &pid);

    /* One that is ending has left the map, and would never leave it again. */
    if (process || !settings.cgroup_count || !current_task()->signal->live.counter)
        return process;
    if (!pid) {
        COUNT_LOSS(outside);
        return NULL;
    }
    add_process(pid, &(struct followed_process){0});
    return bpf_map_lookup_elem(&processes, &pid);
}

/* Its number. The loader starts on its unwind table at once. */
static __always_inline __u32 find_executable(void)
{
    struct mapping mapping = {0};
    struct task_struct *task = current_task();
    __u64 file = (__u64)BPF_CORE_READ(task, mm, exe_file);

    return file && find_file(file, &mapping) == 0 ? mapping.file.number : NO_FILE;
}

/* Asks the loader for the group of a process that has none, or has moved. False if it cannot. */
static __always_inline bool announce_process(struct followed_process *process)
{
    if (!settings.chooses_groups)
        return true;

    __u64 cgroup_id = bpf_get_current_cgroup_id();

    if (process->serial && process->cgroup_id == cgroup_id)
        return true;

    struct process_record record = {
        .kind = RECORD_PROCESS,
        .serial = __sync_add_and_fetch(&state.last_serial, 1),
        .pid = process_id(current_task()),
        .parent = process_id(current_task()->real_parent),
        .cgroup_id = cgroup_id,
        .executable = find_executable(),
    };

    process->group = GROUP_UNDECIDED;
    process->serial = 0;
    if (bpf_ringbuf_output(&records, &record, sizeof(record), BPF_RB_FORCE_WAKEUP) < 0)
        return false;
    process->cgroup_id = cgroup_id;
    process->serial = record.serial;
    return true;
}

static __always_inline struct followed_process *find_sampled_process(void)
{
    struct followed_process *process = find_process();

    if (!process || process->execs_left)
        return NULL;
    if (!announce_process(process)) {
        COUNT_LOSS(samples);
        return NULL;
    }
    return process->group == GROUP_IGNORED ? NULL : process;
}
