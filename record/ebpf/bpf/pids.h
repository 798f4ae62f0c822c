/* Tasks by the numbers that the loader knows them by, which differ if it is in a container. */
#pragma once

#include "record/ebpf/bpf/maps.h"

static __always_inline struct task_struct *current_task(void)
{
    return bpf_get_current_task_btf();
}

static __always_inline struct upid read_upid(struct pid *pid, __u32 level)
{
    struct upid upid;
    char *first = (char *)pid + bpf_core_field_offset(pid->numbers);

    bpf_probe_read_kernel(&upid, sizeof(upid), first + level * sizeof(upid));
    return upid;
}

/* 0 for a task outside the loader's namespace. */
static __always_inline __u32 thread_id(struct task_struct *task)
{
    if (!state.pid_level)
        return (__u32)task->pid;

    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    struct upid upid = read_upid(pid, state.pid_level);

    return BPF_CORE_READ(pid, level) >= state.pid_level && (__u64)upid.ns == state.pid_namespace
               ? (__u32)upid.nr
               : 0;
}

static __always_inline __u32 process_id(struct task_struct *task)
{
    return state.pid_level ? thread_id(task->group_leader) : (__u32)task->tgid;
}
