/* Puts the unwind rules of whole files into the kernel, in the form of record/ebpf/bpf/shared.h. */
#pragma once

#include "record/ebpf/program.h"
#include "record/symbols/image.h"
#include "util/intern.h"

struct ebpf_tables {
    const struct ebpf_program *program;
    struct intern_table rules; /* which all files share */
    uint32_t chunk_count;
};

void ebpf_tables_init(struct ebpf_tables *tables, const struct ebpf_program *program);
void ebpf_tables_release(struct ebpf_tables *tables);
/* Sets the file's state, root and levels. False if the table did not fit, or only in part. */
bool ebpf_tables_add(struct ebpf_tables *tables, struct image *image, struct known_file *file);
