/*
 * Which code is mapped where, in each process of a process tree. It turns an address in a process
 * into a module and an address in that, which outlast the process. For one thread at a time.
 */
#pragma once

#include "record/symbols/cache.h"

/* Module 0 stands for an address outside all code. */
#define MODULE_UNKNOWN 0

struct module {
    const char *path;         /* "[jit]" for code without a file */
    struct image *image;      /* NULL if there is no file, or it could not be used */
    pid_t jit_pid;            /* whose generated code this is, or 0 */
    const char *jit_map_path; /* with `jit_pid` */
};

struct code_address {
    uint32_t module;
    uint64_t address;
};

struct code_map;
struct address_space;

/* Whether it is memory that a JIT would use, and no file on a disk. */
bool mapped_code_is_generated(const struct mapped_code *code);

/* With a NULL cache it keeps one of its own. */
struct code_map *code_map_new(struct symbol_cache *cache);
void code_map_free(struct code_map *map);

/* Replaces what is known of a process by its /proc/PID/maps. False if that cannot be read. */
bool code_map_read_process(struct code_map *map, pid_t pid);
/* Reads it unless its mappings are known. */
void code_map_read_if_new(struct code_map *map, pid_t pid);
/* Replaces its mappings from text in the format of that file. The text is changed. */
void code_map_parse_process(struct code_map *map, pid_t pid, char *maps);
/* New code replaces whatever was at its addresses. */
void code_map_add(struct code_map *map, pid_t pid, const struct mapped_code *code);
/* A module for a file that no process is known to have mapped. Gives its number. */
uint32_t code_map_add_file(struct code_map *map, const char *path);
/* The same for a file that is open already, or for a process's generated code. */
uint32_t code_map_add_module(struct code_map *map, const char *path, struct image *image,
                             pid_t jit_pid);
void code_map_fork(struct code_map *map, pid_t parent, pid_t child);
/* After an exec. */
void code_map_clear_process(struct code_map *map, pid_t pid);
/* After an exit. */
void code_map_forget_process(struct code_map *map, pid_t pid);

/* Valid until another process is first mentioned. */
const struct address_space *code_map_space(struct code_map *map, pid_t pid);
struct code_address address_space_find(const struct address_space *space, uint64_t address);

size_t code_map_module_count(const struct code_map *map);
/* Valid until code is added. */
const struct module *code_map_module(const struct code_map *map, uint32_t number);
