/*
 * The files that the kernel has numbered. Each is opened while its process may still be there, and
 * is used only if the kernel finds it to be the very file that the process has mapped.
 */
#pragma once

#include "record/ebpf/program.h"
#include "record/symbols/code_map.h"

struct ebpf_file {
    char *path;
    struct image *image; /* NULL if it could not be read */
    bool is_generated;
};

struct ebpf_files;

/* Both must outlive it. */
struct ebpf_files *ebpf_files_new(const struct ebpf_program *program, struct symbol_cache *symbols);
void ebpf_files_free(struct ebpf_files *files);

/* Opens the file. Its unwind table takes long to make, and waits for the next function. */
void ebpf_files_take(struct ebpf_files *files, const struct file_record *record);
/* Makes one of the tables that are due. False if there was none. */
bool ebpf_files_make_table(struct ebpf_files *files);
/* Makes the tables of a running process before a sample needs them. */
void ebpf_files_prepare_process(struct ebpf_files *files, pid_t pid);
/* The same for a command that is yet to start: the C library, and what earlier runs have used. */
void ebpf_files_prepare_command(struct ebpf_files *files);

/* NULL if unknown. Valid until a file is added. */
const struct ebpf_file *ebpf_files_find(const struct ebpf_files *files, uint32_t number);
/* How many files or tables have not fitted so far. */
uint64_t ebpf_files_left_out(const struct ebpf_files *files);
