/*
 * The function table that every Go program carries for its own tracebacks, even when stripped
 * (.gopclntab; Go 1.20 and later, 64-bit). It is read in place, and threads may share it.
 */
#pragma once

#include <stdbool.h>

#include "record/elf/place.h"

struct byte_span {
    const unsigned char *data;
    size_t size;
};

struct go_table {
    struct byte_span names, units, files, programs, functions;
    struct byte_span function_data; /* holds the inlining trees; empty if it was not found */
    uint64_t function_count;        /* 0 if this is no Go program */
    uint64_t text_start;
    uint8_t instruction_size;
};

struct go_frame {
    int32_t size;         /* bytes on the stack below the return address */
    bool is_outermost;    /* as runtime.goexit is */
    bool switches_stacks; /* so that `size` says nothing */
    uint64_t end;         /* the address up to which all this holds */
};

/* `file` is the whole ELF file, which must outlive the table. Anything else gives an empty one. */
void go_table_init(struct go_table *table, struct byte_span file);
/* Leaves `places` empty for an address outside Go code. */
void go_table_find(const struct go_table *table, uint64_t address, struct places *places);
bool go_table_find_frame(const struct go_table *table, uint64_t address, struct go_frame *frame);
/* The function of that number, by address; false past the last. Its name may be NULL. */
bool go_table_function(const struct go_table *table, uint64_t number,
                       struct function_symbol *function);
bool go_table_find_function(const struct go_table *table, uint64_t address,
                            struct function_symbol *function);
