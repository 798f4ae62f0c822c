/*
 * One executable or library: its names, lines and unwind rules, each read when first needed.
 * Addresses are the file's own, as `objdump` shows them. Threads may share an image.
 */
#pragma once

#include "record/elf/place.h"
#include "record/unwind/rules.h"

struct image;

struct image_facts {
    bool has_names; /* beyond those that it exports */
    bool has_lines;
    const char *refused_debug_file; /* of another build; or NULL */
};

/* Or its dynamic linker, or libm. */
bool path_is_c_library(const char *path);

/* Takes over `binary`. Its debug file is looked for as if it were at `path` under `root`. */
struct image *image_new(struct elf_file binary, const char *root, const char *path);
void image_free(struct image *image);

/* As the process that first mapped it knew it. */
const char *image_path(const struct image *image);
const struct elf_file *image_file(const struct image *image);
/* "" if it has none. */
const char *image_build_id(const struct image *image);
/* The build id, or else a digest of the contents. */
const char *image_identity(struct image *image);
/* Whether another build was copied into the very file since. Then nothing of it may be read. */
bool image_is_overwritten(const struct image *image);
/* Of any version, also one whose function table we cannot read. */
bool image_is_go(const struct image *image);
struct image_facts image_facts(struct image *image);

/* What to add to an offset in the file to get an address, for code mapped from `offset` on. */
uint64_t image_address_shift(const struct image *image, uint64_t offset, uint64_t size);
const struct unwind_rule *image_unwind_rule(struct image *image, uint64_t address);
/* Gives the rules of all its code, each with the offset in the file from which it holds. */
void image_walk_unwind_rules(const struct image *image, unwind_rule_visitor *visit, void *context);
/* At least one place, as in `struct places`. They live as long as the image. */
const struct place *image_places(struct image *image, uint64_t address, size_t *count);

/* Walks the functions, from 0 until it gives false. One may come again, or have a NULL name. */
bool image_function(struct image *image, size_t number, struct function_symbol *function);
/* Under the name that its first place has. */
bool image_find_function(struct image *image, uint64_t address, struct function_symbol *function);
/* From the address to the end of its segment; empty outside code. */
struct byte_span image_code_at(const struct image *image, uint64_t address);
