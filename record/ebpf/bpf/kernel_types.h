/* The kernel's fields that we read. libbpf finds their places in the running kernel's BTF. */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define RELOCATED __attribute__((preserve_access_index))

enum { VM_EXEC = 4 };

struct qstr {
    const unsigned char *name;
} RELOCATED;

struct dentry {
    struct dentry *d_parent;
    struct qstr d_name;
} RELOCATED;

struct vfsmount {
    struct dentry *mnt_root;
} RELOCATED;

struct mount {
    struct mount *mnt_parent;
    struct dentry *mnt_mountpoint;
    struct vfsmount mnt;
} RELOCATED;

struct path {
    struct vfsmount *mnt;
    struct dentry *dentry;
} RELOCATED;

struct super_block {
    __u32 s_dev;
} RELOCATED;

struct timespec64 {
    __s64 tv_sec;
    long tv_nsec;
} RELOCATED;

struct inode {
    struct super_block *i_sb;
    unsigned long i_ino;
    __s64 i_size;
    __s64 i_mtime_sec;
    __u32 i_mtime_nsec;
    __u32 i_generation;
} RELOCATED;

/* libbpf ignores what follows three underscores in a type's name. */
/* NOLINTBEGIN(bugprone-reserved-identifier) */
struct inode___before_6_11 {
    struct timespec64 __i_mtime;
} RELOCATED;
/* NOLINTEND(bugprone-reserved-identifier) */

struct inode___before_6_7 {
    struct timespec64 i_mtime;
} RELOCATED;

struct file {
    struct inode *f_inode;
    struct path f_path;
} RELOCATED;

struct maple_tree {
    void *ma_root;
} RELOCATED;

typedef struct {
    void *vdso;
} RELOCATED mm_context_t;

struct seqcount {
    unsigned int sequence;
} RELOCATED;

struct mm_struct {
    struct maple_tree mm_mt;
    struct file *exe_file;
    mm_context_t context;
    struct seqcount mm_lock_seq;
} RELOCATED;

struct mm_struct___before_6_14 {
    int mm_lock_seq;
} RELOCATED;

struct vm_area_struct {
    unsigned long vm_start, vm_end, vm_flags, vm_pgoff;
    struct file *vm_file;
} RELOCATED;

struct upid {
    int nr;
    void *ns;
};

struct pid {
    unsigned int level;
    struct upid numbers[1];
} RELOCATED;

struct fs_struct {
    struct path root;
} RELOCATED;

typedef struct {
    int counter;
} RELOCATED atomic_t;

struct signal_struct {
    atomic_t live;
} RELOCATED;

struct task_struct {
    int pid, tgid;
    __u64 start_time, self_exec_id;
    struct mm_struct *mm;
    struct task_struct *real_parent, *group_leader;
    struct pid *thread_pid;
    struct fs_struct *fs;
    struct signal_struct *signal;
} RELOCATED;
