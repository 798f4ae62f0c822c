/* The BPF object, loaded into the kernel. All that it holds there ends with our descriptors. */
#pragma once

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "record/ebpf/bpf/shared.h"
#include "util/error.h"

/* A zeroed one is not loaded. */
struct ebpf_program {
    struct bpf_object *object;
    struct bpf_program *sampling; /* which the caller attaches */
    struct bpf_link *followers[3];
    int cgroups, processes, threads, files, rules, chunks, stacks, records, state;
};

/*
 * Loads the sampling program of that name, and follows forks, execs and exits from now on. It adds
 * to `settings` what depends on the machine.
 */
int ebpf_program_load(struct ebpf_program *program, const char *name,
                      struct kernel_settings settings, struct error *err);
void ebpf_program_release(struct ebpf_program *program);

/* Runs one of the programs that are attached to nothing. Gives its result, or 0 if it cannot. */
uint32_t ebpf_program_run(const struct ebpf_program *program, const char *name, uint64_t first,
                          uint64_t second, uint64_t third);
struct kernel_state ebpf_program_state(const struct ebpf_program *program);

/* The kernel's place for the register of that DWARF number. */
uint8_t ebpf_register(unsigned dwarf_number);
/* The DWARF number of `kernel_settings.spare`. */
unsigned ebpf_spare_register(void);

/* Calls `visit` for each entry of a hash map, which is emptied if `empties`. */
void ebpf_map_visit(int map, size_t key_size, size_t value_size, bool empties,
                    void (*visit)(void *context, const void *key, const void *value),
                    void *context);
