/* Files, lines and inlined functions from DWARF. Each compilation unit is read when first asked. */
#pragma once

#include "record/elf/elf_file.h"
#include "record/elf/place.h"

struct debug_info;

/* NULL if the file has none that can be read. The file must outlive the result. */
struct debug_info *debug_info_new(const struct elf_file *file);
void debug_info_free(struct debug_info *info);
/* Leaves `places` empty for an address that DWARF does not cover. */
void debug_info_find(struct debug_info *info, uint64_t address, struct places *places);
