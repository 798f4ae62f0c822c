#include "record/symbols/code_map.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "record/symbols/jit_map.h"
#include "util/intern.h"
#include "util/procfs.h"
#include "util/text.h"

struct mapping {
    uint64_t start;
    uint64_t end;
    uint64_t bias; /* an address in the process, less the same in the module */
    uint32_t module;
};

/* Sorted, and without overlaps. */
struct address_space {
    struct mapping *mappings;
    size_t count;
    size_t capacity;
    pid_t parent;  /* 0 if its fork was not seen */
    bool is_known; /* it was read, or followed from its start */
};

struct code_map {
    struct symbol_cache *cache;
    struct symbol_cache *own_cache;
    struct intern_table pids;
    struct address_space *spaces; /* by the number of the pid */
    size_t space_capacity;
    struct intern_table module_keys;
    struct module *modules;
    size_t module_capacity;
    struct intern_table paths;
};

static const char *keep_path(struct code_map *map, const char *path)
{
    uint32_t number = intern_add_text(&map->paths, path);

    return map->paths.keys[number].bytes;
}

uint32_t code_map_add_module(struct code_map *map, const char *path, struct image *image,
                             pid_t jit_pid)
{
    struct module module = {keep_path(map, path), image, jit_pid};
    const uintptr_t key[] = {(uintptr_t)module.path, (uintptr_t)image, (uintptr_t)jit_pid};
    size_t known = map->module_keys.count;
    uint32_t number = intern_add(&map->module_keys, key, sizeof(key));

    if (number == known) {
        AUTO_FREE char *jit_path = jit_pid ? jit_map_path(jit_pid) : NULL;

        module.jit_map_path = jit_path ? keep_path(map, jit_path) : NULL;
        *ARRAY_PUSH(map->modules, known, map->module_capacity) = module;
    }
    return number;
}

struct code_map *code_map_new(struct symbol_cache *cache)
{
    struct code_map *map = xcalloc(1, sizeof(*map));

    map->own_cache = cache ? NULL : symbol_cache_new();
    map->cache = cache ? cache : map->own_cache;
    code_map_add_module(map, "[unknown]", NULL, 0);
    return map;
}

void code_map_free(struct code_map *map)
{
    if (!map)
        return;
    for (size_t i = 0; i < map->pids.count; i++)
        free(map->spaces[i].mappings);
    free(map->spaces);
    free(map->modules);
    intern_release(&map->pids);
    intern_release(&map->module_keys);
    intern_release(&map->paths);
    symbol_cache_free(map->own_cache);
    free(map);
}

static struct address_space *space_of(struct code_map *map, pid_t pid)
{
    size_t known = map->pids.count;
    uint32_t number = intern_add(&map->pids, &pid, sizeof(pid));

    if (number == known)
        *ARRAY_PUSH(map->spaces, known, map->space_capacity) = (struct address_space){0};
    return &map->spaces[number];
}

const struct address_space *code_map_space(struct code_map *map, pid_t pid)
{
    return space_of(map, pid);
}

static size_t first_ending_after(const struct address_space *space, uint64_t address)
{
    size_t low = 0;

    for (size_t high = space->count; low < high;) {
        size_t middle = low + (high - low) / 2;

        if (space->mappings[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void insert_mapping(struct address_space *space, struct mapping mapping)
{
    size_t first = first_ending_after(space, mapping.start);
    size_t after = first;
    struct mapping pieces[3];
    size_t count = 0;

    while (after < space->count && space->mappings[after].start < mapping.end)
        after++;
    if (first < after && space->mappings[first].start < mapping.start) {
        pieces[count] = space->mappings[first];
        pieces[count++].end = mapping.start;
    }
    pieces[count++] = mapping;
    if (first < after && space->mappings[after - 1].end > mapping.end) {
        pieces[count] = space->mappings[after - 1];
        pieces[count++].start = mapping.end;
    }

    size_t tail = space->count - after;

    space->count = first + count + tail;
    space->mappings =
        array_reserve(space->mappings, &space->capacity, space->count, sizeof(mapping));
    memmove(&space->mappings[first + count], &space->mappings[after], tail * sizeof(mapping));
    memcpy(&space->mappings[first], pieces, count * sizeof(mapping));
}

struct code_address address_space_find(const struct address_space *space, uint64_t address)
{
    size_t at = first_ending_after(space, address);

    if (at == space->count || space->mappings[at].start > address)
        return (struct code_address){MODULE_UNKNOWN, 0};
    return (struct code_address){space->mappings[at].module, address - space->mappings[at].bias};
}

bool mapped_code_is_generated(const struct mapped_code *code)
{
    return !code->inode || text_starts_with(code->path, "/memfd:") ||
           text_starts_with(code->path, "/dev/zero") ||
           text_starts_with(code->path, "/anon_hugepage");
}

static struct image *open_image(struct code_map *map, pid_t pid, const struct mapped_code *code)
{
    enum { MOST_ANCESTORS = 8 };
    struct image *image = symbol_cache_open(map->cache, pid, code);

    for (int i = 0; !image && !mapped_code_is_generated(code) && i < MOST_ANCESTORS; i++) {
        pid = space_of(map, pid)->parent;
        if (!pid)
            break;
        image = symbol_cache_open_through(map->cache, pid, code);
    }
    return image;
}

void code_map_add(struct code_map *map, pid_t pid, const struct mapped_code *code)
{
    static const char deleted[] = " (deleted)";

    if (code->start >= code->end || text_equal(code->path, "[vsyscall]"))
        return;

    struct image *image = open_image(map, pid, code);
    struct mapping mapping = {code->start, code->end};

    if (!image && mapped_code_is_generated(code)) {
        mapping.module = code_map_add_module(map, "[jit]", NULL, pid);
    } else {
        size_t cut = text_ends_with(code->path, deleted) ? strlen(deleted) : 0;
        AUTO_FREE char *path = xstrndup(code->path, strlen(code->path) - cut);

        mapping.module = code_map_add_module(map, path, image, 0);
        mapping.bias = code->start - code->offset;
        if (image)
            mapping.bias -= image_address_shift(image, code->offset, code->end - code->start);
    }
    insert_mapping(space_of(map, pid), mapping);
}

uint32_t code_map_add_file(struct code_map *map, const char *path)
{
    struct stat status;
    struct mapped_code code = {.inode = stat(path, &status) == 0 ? status.st_ino : 0, .path = path};

    return code_map_add_module(map, path, symbol_cache_open(map->cache, getpid(), &code), 0);
}

void code_map_clear_process(struct code_map *map, pid_t pid)
{
    struct address_space *space = space_of(map, pid);

    space->count = 0;
    space->is_known = true;
}

void code_map_forget_process(struct code_map *map, pid_t pid)
{
    struct address_space *space = space_of(map, pid);

    free(space->mappings);
    *space = (struct address_space){.parent = space->parent};
}

void code_map_fork(struct code_map *map, pid_t parent, pid_t child)
{
    struct address_space original = *space_of(map, parent);
    struct address_space *copy = space_of(map, child);

    if (parent == child)
        return;
    copy->count = 0;
    copy->parent = parent;
    copy->is_known = original.count > 0;
    for (size_t i = 0; i < original.count; i++)
        *ARRAY_PUSH(copy->mappings, copy->count, copy->capacity) = original.mappings[i];
}

/* "START-END r-xp OFFSET DEVICE INODE PATH" */
static bool parse_line(char *line, struct mapped_code *code)
{
    enum { RANGE, RIGHTS, OFFSET, DEVICE, INODE, FIELD_COUNT };
    char *fields[FIELD_COUNT];
    char *end = NULL;

    for (size_t i = 0; i < FIELD_COUNT; i++)
        if (!(fields[i] = strsep(&line, " ")))
            return false;
    code->start = strtoull(fields[RANGE], &end, 16);
    code->end = *end == '-' ? strtoull(end + 1, NULL, 16) : 0;
    code->offset = strtoull(fields[OFFSET], NULL, 16);
    code->inode = strtoull(fields[INODE], NULL, 10);

    unsigned major_number = (unsigned)strtoul(fields[DEVICE], &end, 16);

    code->device = *end == ':' ? makedev(major_number, (unsigned)strtoul(end + 1, NULL, 16)) : 0;
    code->path = line ? line + strspn(line, " ") : "";
    return strchr(fields[RIGHTS], 'x');
}

void code_map_parse_process(struct code_map *map, pid_t pid, char *maps)
{
    struct mapped_code code;

    code_map_clear_process(map, pid);
    for (char *line; (line = strsep(&maps, "\n"));)
        if (parse_line(line, &code))
            code_map_add(map, pid, &code);
}

bool code_map_read_process(struct code_map *map, pid_t pid)
{
    AUTO_BUFFER text = {0};

    procfs_read(pid, "maps", &text);
    if (!text.length)
        return false;
    code_map_parse_process(map, pid, text.data);
    return true;
}

void code_map_read_if_new(struct code_map *map, pid_t pid)
{
    if (space_of(map, pid)->is_known)
        return;
    code_map_read_process(map, pid);
    space_of(map, pid)->is_known = true;
}

size_t code_map_module_count(const struct code_map *map)
{
    return map->module_keys.count;
}

const struct module *code_map_module(const struct code_map *map, uint32_t number)
{
    return &map->modules[number];
}
