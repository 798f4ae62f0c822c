/* All state in the kernel. Every map has a fixed limit, and what does not fit is counted. */
#pragma once

#include "record/ebpf/bpf/kernel_types.h"
#include "record/ebpf/bpf/shared.h"

#define MAP(name, kind, key_type, value_type, entries, flags)                                      \
    struct {                                                                                       \
        __uint(type, kind);                                                                        \
        __uint(key_size, sizeof(key_type));                                                        \
        __uint(value_size, sizeof(value_type));                                                    \
        __uint(max_entries, entries);                                                              \
        __uint(map_flags, flags);                                                                  \
    } name SEC(".maps") /* NOLINT(bugprone-macro-parentheses) */

#define COUNT_LOSS(what) __sync_fetch_and_add(&state.losses.what, 1)

const volatile struct kernel_settings settings;
struct kernel_state state;

MAP(cgroups, BPF_MAP_TYPE_CGROUP_ARRAY, __u32, __u32, 1, 0); /* the loader sets its size */
MAP(processes, BPF_MAP_TYPE_HASH, __u32, struct followed_process, MOST_PROCESSES, 0);
MAP(threads, BPF_MAP_TYPE_HASH, __u32, struct waiting_thread, MOST_THREADS, 0);
MAP(files, BPF_MAP_TYPE_HASH, struct file_key, struct known_file, MOST_FILES, 0);
MAP(rules, BPF_MAP_TYPE_ARRAY, __u32, struct table_rule, MOST_RULES, 0);
MAP(chunks, BPF_MAP_TYPE_HASH, __u32, struct table_chunk, MOST_CHUNKS, BPF_F_NO_PREALLOC);
MAP(stacks, BPF_MAP_TYPE_HASH, __u64, struct stack_amount, MOST_STACKS, 0);

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, RING_BYTES);
} records SEC(".maps");
