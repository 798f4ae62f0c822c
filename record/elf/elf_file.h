/* An open ELF file, and the questions that several readers ask of it. A zeroed one is closed. */
#pragma once

#include <gelf.h>
#include <stdbool.h>

enum { LONGEST_BUILD_ID = 64 };

struct elf_file {
    Elf *elf; /* NULL unless open */
    int fd;
};

struct build_id {
    char hex[2 * LONGEST_BUILD_ID + 1]; /* "" if the file has none */
};

/* Takes over `fd`, which may be -1. False if it is no ELF file. */
bool elf_file_adopt(struct elf_file *file, int fd);
void elf_file_close(struct elf_file *file);
/* For reading, without blocking on what turns out to be a pipe. -1 unless it is a regular file. */
int elf_file_open_regular(const char *path);

struct build_id elf_file_build_id(const struct elf_file *file);
/* The section of that name and its header; NULL if it is absent or has no bytes in this file. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header);
bool elf_file_has_section(const struct elf_file *file, const char *name);
bool elf_file_has_dwarf(const struct elf_file *file);
