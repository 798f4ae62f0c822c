/* The functions in ELF symbol tables. A zeroed table is ready. */
#pragma once

#include "record/elf/elf_file.h"
#include "record/elf/place.h"
#include "record/symbols/ranges.h"
#include "util/arena.h"

struct symtab {
    struct symbol *symbols;
    size_t count;
    size_t capacity;
    struct ranges ranges;
    struct arena arena;
};

/* Reads the tables of a binary and of its debug file, which may be closed. Both must outlive it. */
void symtab_init(struct symtab *table, const struct elf_file *binary, const struct elf_file *debug);
/* The plainest name there: "malloc", not "__libc_malloc". False between functions. */
bool symtab_find(const struct symtab *table, uint64_t address, struct function_symbol *function);
/* The function of that number, which may be another's alias; false past the last. */
bool symtab_function(const struct symtab *table, size_t number, struct function_symbol *function);
void symtab_release(struct symtab *table);
