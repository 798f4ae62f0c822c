/*
 * From an address in the current process to a file and an offset, by the kernel's own tree of
 * mappings. So nothing has to be told of a fork, an exec or a dlopen.
 */
#pragma once

#include "record/ebpf/bpf/pids.h"

struct mapping {
    __u64 start, end;
    __u64 offset; /* in the file, of `start` */
    struct known_file file;
};

/* The layout of a maple tree's nodes, from include/linux/maple_tree.h. */
enum {
    MAPLE_LEAF = 1,
    MAPLE_WITH_GAPS = 3,
    MAPLE_TYPE_SHIFT = 3,
    MAPLE_TYPE_MASK = 0xF,
    MAPLE_NODE_MASK = 0xFF,
    MAPLE_PIVOTS = 15,
    MAPLE_PIVOTS_WITH_GAPS = 9,
    MAPLE_DEEPEST = 8,
};

/* The entry of a node whose range has the address. Its parent, pivots and slots follow in turn. */
__noinline __u64 descend_maple_tree(__u64 entry, __u64 address)
{
    const __u64 *node = (const __u64 *)(entry & ~(__u64)MAPLE_NODE_MASK);
    bool has_gaps = (entry >> MAPLE_TYPE_SHIFT & MAPLE_TYPE_MASK) == MAPLE_WITH_GAPS;
    __u32 count = has_gaps ? MAPLE_PIVOTS_WITH_GAPS : MAPLE_PIVOTS;
    __u64 pivots[MAPLE_PIVOTS];
    __u32 at = 0;

    if (bpf_probe_read_kernel(pivots, sizeof(pivots), node + 1) < 0)
        return 0;
    while (at < count && pivots[at] < address)
        at++;
    bpf_probe_read_kernel(&entry, sizeof(entry), node + 1 + count + at);
    return entry;
}

/*
 * bpf_find_vma() works only once in an interrupt, so the tree is read without its lock. A node
 * that changes meanwhile can lead to a wrong area, which is why the caller checks its range.
 */
static __always_inline struct vm_area_struct *find_area(__u64 address)
{
    struct mm_struct *memory = current_task()->mm;
    __u64 entry = (__u64)BPF_CORE_READ(memory, mm_mt.ma_root);

    for (int depth = 0; depth < MAPLE_DEEPEST && entry; depth++) {
        bool is_leaf = (entry >> MAPLE_TYPE_SHIFT & MAPLE_TYPE_MASK) == MAPLE_LEAF;

        entry = descend_maple_tree(entry, address);
        if (is_leaf)
            return (struct vm_area_struct *)entry;
    }
    return NULL;
}

static __always_inline void read_file_key(struct file *file, struct file_key *key)
{
    struct inode *inode = BPF_CORE_READ(file, f_inode);
    struct inode___before_6_11 *older = (void *)inode;
    struct inode___before_6_7 *oldest = (void *)inode;

    key->inode = BPF_CORE_READ(inode, i_ino);
    key->size = (__u64)BPF_CORE_READ(inode, i_size);
    key->device = BPF_CORE_READ(inode, i_sb, s_dev);
    key->generation = BPF_CORE_READ(inode, i_generation);
    if (bpf_core_field_exists(inode->i_mtime_sec)) {
        key->modified_seconds = (__u64)BPF_CORE_READ(inode, i_mtime_sec);
        key->modified_ns = BPF_CORE_READ(inode, i_mtime_nsec);
    } else if (bpf_core_field_exists(older->__i_mtime)) {
        key->modified_seconds = (__u64)BPF_CORE_READ(older, __i_mtime.tv_sec);
        key->modified_ns = (__u32)BPF_CORE_READ(older, __i_mtime.tv_nsec);
    } else {
        key->modified_seconds = (__u64)BPF_CORE_READ(oldest, i_mtime.tv_sec);
        key->modified_ns = (__u32)BPF_CORE_READ(oldest, i_mtime.tv_nsec);
    }
}

/* Up to the process's root. It is read here since the process may not outlive this sample. */
static __always_inline void read_path(struct file *file, struct file_record *record)
{
    struct task_struct *task = current_task();
    struct dentry *root = BPF_CORE_READ(task, fs, root.dentry);
    struct dentry *entry = BPF_CORE_READ(file, f_path.dentry);
    char *inner = (char *)BPF_CORE_READ(file, f_path.mnt);
    struct mount *mount = (void *)(inner - bpf_core_field_offset(struct mount, mnt));

    record->name_count = 0;
    for (int step = 0; step < MOST_PATH_NAMES && entry != root; step++) {
        struct dentry *parent = BPF_CORE_READ(entry, d_parent);
        struct mount *outer = BPF_CORE_READ(mount, mnt_parent);

        record->name_count = (__u64)step + 1;
        record->names[step][0] = '\0';
        if (entry == BPF_CORE_READ(mount, mnt.mnt_root)) {
            if (outer == mount)
                return;
            entry = BPF_CORE_READ(mount, mnt_mountpoint);
            mount = outer;
            continue;
        }
        bpf_probe_read_kernel_str(record->names[step], NAME_SIZE,
                                  BPF_CORE_READ(entry, d_name.name));
        if (parent == entry)
            return;
        entry = parent;
    }
}

/* Asks the loader for the file's unwind table. */
__noinline int announce_file(__u64 file, const struct file_key *key, const struct mapping *mapping)
{
    if (!key || !mapping)
        return -1;

    struct file_record *record = bpf_ringbuf_reserve(&records, sizeof(*record), 0);

    if (!record)
        return -1;
    record->kind = RECORD_FILE;
    record->number = mapping->file.number;
    record->pid = process_id(current_task());
    record->parent = process_id(current_task()->real_parent);
    record->key = *key;
    record->start = mapping->start;
    record->end = mapping->end;
    read_path((struct file *)file, record);
    bpf_ringbuf_submit(record, BPF_RB_FORCE_WAKEUP);
    return 0;
}

static __always_inline __u32 next_file_number(void)
{
    return FILE_VDSO + 1 + __sync_fetch_and_add(&state.last_file, 1);
}

/* Fills `mapping->file`, and numbers a file that is new. A NULL one is the vDSO. */
__noinline int find_file(__u64 file, struct mapping *mapping)
{
    struct file_key key = {0};

    if (!mapping)
        return -1;
    if (file)
        read_file_key((struct file *)file, &key);

    struct known_file *known = bpf_map_lookup_elem(&files, &key);

    if (!known) {
        struct known_file fresh = {.number = next_file_number()};

        bpf_map_update_elem(&files, &key, &fresh, BPF_NOEXIST);
        known = bpf_map_lookup_elem(&files, &key);
    }
    if (!known) {
        COUNT_LOSS(files);
        return -1;
    }
    mapping->file = *known;
    /* The loader may answer before we go on, and its answer must stand. */
    if (mapping->file.state == FILE_NEW && announce_file(file, &key, mapping) == 0)
        __sync_val_compare_and_swap(&known->state, FILE_NEW, FILE_ANNOUNCED);
    return 0;
}

/* Fails outside executable memory. */
__noinline int find_mapping(__u64 address, struct mapping *mapping)
{
    struct vm_area_struct *area = find_area(address);

    if (!area || !mapping)
        return -1;
    mapping->start = BPF_CORE_READ(area, vm_start);
    mapping->end = BPF_CORE_READ(area, vm_end);
    if (address < mapping->start || address >= mapping->end ||
        !(BPF_CORE_READ(area, vm_flags) & VM_EXEC))
        return -1;

    struct file *file = BPF_CORE_READ(area, vm_file);
    struct mm_struct *memory = current_task()->mm;

    mapping->offset = file ? BPF_CORE_READ(area, vm_pgoff) * settings.page_size : 0;
    if (file || mapping->start == (__u64)BPF_CORE_READ(memory, context.vdso))
        return find_file((__u64)file, mapping);
    mapping->file.state = FILE_IS_GENERATED;
    return 0;
}
