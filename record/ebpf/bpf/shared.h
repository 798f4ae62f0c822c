/*
 * What the BPF programs and their loader agree on. Pids are those of the loader's namespace.
 * Registers are numbered by their place in the kernel's `struct pt_regs`, and the loader tells
 * which is which, so one BPF object serves every architecture.
 */
#pragma once

#include <linux/types.h>

/* The sizes of the maps. */
enum {
    MOST_PROCESSES = 32768,
    MOST_THREADS = 32768,
    MOST_FILES = 4096,
    MOST_RULES = 16384,
    MOST_CHUNKS = 24576,
    MOST_STACKS = 32768,
    RING_BYTES = 4 << 20,
};

enum {
    MOST_FRAMES = 512,
    MOST_KERNEL_FRAMES = 64,
    MOST_REGISTERS = 34,
    MOST_PATH_NAMES = 32,
    NAME_SIZE = 256,
};

#define GROUP_IGNORED 0xFFFFFFFFU
#define GROUP_UNDECIDED 0xFFFFFFFEU

/* Fixed before the programs are loaded, so the verifier drops the code that is not needed. */
struct kernel_settings {
    __u64 address_mask; /* clears the signature in a return address */
    __u32 cgroup_count; /* 0: follow the processes in the map, and their descendants */
    __u32 bytes_per_sample;
    __u32 page_size;
    __u8 chooses_groups;
    __u8 wants_kernel_frames;
    __u8 register_count;
    __u8 pc, sp, fp;
    __u8 link;  /* 0 on a machine whose calls push the return address */
    __u8 spare; /* one more register that callers' rules may use */
    __u8 arguments[3];
};

struct kernel_losses {
    __u64 samples, stacks, processes, files;
    __u64 outside; /* samples of processes that have no pid in our namespace */
};

/* An inode's number is used again, and a file can be written over, so neither alone will do. */
struct file_key {
    __u64 inode, size, modified_seconds;
    __u32 modified_ns, device, generation, padding;
};

struct kernel_state {
    struct kernel_losses losses;
    struct file_key identified;
    __u64 pid_namespace; /* its address */
    __u32 pid_level;
    __u32 window;
    __u32 counts_allocations;
    __u32 last_file;
    __u32 last_serial;
};

struct followed_process {
    __u64 cgroup_id;
    __u32 serial; /* of its latest announcement; 0 if one is due */
    __u32 group;
    __u32 execs_left; /* until it is no longer our launcher */
    __u32 padding;
};

enum file_state {
    FILE_NEW,
    FILE_ANNOUNCED, /* stacks end in it until the loader has answered */
    FILE_HAS_TABLE,
    FILE_HAS_NO_TABLE,
    FILE_IS_GENERATED,
};

/* The vDSO's key is all zeros. */
enum { NO_FILE, FILE_VDSO };

struct known_file {
    __u32 number;
    __u32 state;
    __u32 root;   /* the top chunk of its unwind table */
    __u32 levels; /* of chunks */
};

/*
 * An unwind table is a search tree of chunks. A row holds from its offset in the file up to the
 * next row's. Its value is a rule's number in the lowest level, and else a chunk's.
 */
enum { CHUNK_ROWS = 256, MOST_LEVELS = 3, RULE_FRAME_POINTER = 0 };

struct table_row {
    __u32 offset, value;
};

struct table_chunk {
    struct table_row rows[CHUNK_ROWS];
};

enum { RULE_IS_OUTERMOST = 1, RULE_IS_SIGNAL_FRAME = 2, RULE_IS_INDIRECT = 4, RULE_USES_LINK = 8 };
enum { SLOT_PC, SLOT_FP, SLOT_SPARE, SLOT_COUNT };
enum { SLOT_AT_CFA = 0xFF, SLOT_UNCHANGED = 0xFE };

/* As `struct unwind_rule`. A slot is where the caller's register was saved. */
struct table_rule {
    __s32 cfa_offset, cfa_addend;
    __s32 slot_offsets[SLOT_COUNT];
    __u8 slot_bases[SLOT_COUNT];
    __u8 cfa_register;
    __u32 flags;
};

/* A frame is a file's number and an offset in it, or else an address in generated code. */
#define FRAME_OFFSET_BITS 40
#define FRAME_IS_GENERATED (1ULL << 63)

enum walk_end { WALK_WHOLE, WALK_CUT, WALK_AWAITS_TABLE };

struct stack_amount {
    __u64 samples, weight;
    __u64 last_end_ns; /* of a wait */
    __u64 holds_up;    /* the loader knows that no thread waits for work here */
};

/* How a function of an allocator is told the size. */
union allocator_shape {
    __u64 cookie;
    struct {
        __u8 size;           /* the number of that argument */
        __u8 has_count;      /* the first argument multiplies it */
        __u8 passes_null_on; /* with NULL as its first argument it calls malloc() */
    };
};

struct waiting_thread {
    __u64 stack; /* 0 while it runs */
    __u64 start_ns;
    __u64 sp;
    __u64 longest_stack, longest_ns;
    __u32 pid, padding;
};

/* The records of the ring buffer. Each starts with its kind. */
enum record_kind { RECORD_FILE, RECORD_PROCESS, RECORD_STACK, RECORD_THREAD_END };

struct file_record {
    __u32 kind, number;
    __u32 pid, parent;
    struct file_key key;
    __u64 start, end;
    __u64 name_count;
    char names[MOST_PATH_NAMES][NAME_SIZE]; /* of its path, last first */
};

struct process_record {
    __u32 kind, serial;
    __u32 pid, parent;
    __u64 cgroup_id;
    __u32 executable, padding;
};

/* Sent when a stack is first seen. From then on it is counted in the kernel, under its hash. */
struct stack_record {
    __u32 kind, pid;
    __u32 group, serial;
    __u64 hash;
    __u64 weight; /* of this first sample; 0 for a wait, which has only begun */
    __u16 depth, kernel_depth;
    __u16 end, in_kernel;
    __u64 frames[MOST_FRAMES]; /* leaf first, and so the kernel's addresses first */
};

struct thread_record {
    __u32 kind, thread;
    struct waiting_thread last;
};
