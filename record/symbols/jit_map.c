#include "record/symbols/jit_map.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "util/file.h"
#include "util/procfs.h"
#include "util/text.h"

char *jit_map_path(pid_t pid)
{
    AUTO_FREE char *name = xasprintf("perf-%d.map", procfs_inner_pid(pid));

    return procfs_tmp_path(pid, name);
}

static void add_line(struct jit_map *map, char *line)
{
    char *at = NULL;
    uint64_t start = strtoull(line, &at, 16);
    uint64_t size = strtoull(at, &at, 16);
    const char *name = *at == ' ' ? text_trim(at) : "";

    /* A later line has a higher offset, which is the value that wins. */
    if (*name)
        ranges_add(&map->ranges, start, start + size, (uint64_t)(name - map->text.data));
}

void jit_map_parse(struct jit_map *map, const void *data, size_t size)
{
    if (!size)
        return;
    buffer_add(&map->text, data, size);

    char *line = map->text.data;

    for (char *end; (end = memchr(line, '\n', size - (size_t)(line - map->text.data)));) {
        *end = '\0';
        add_line(map, line);
        line = end + 1;
    }
    ranges_sort(&map->ranges);
}

/* Anyone can write to /tmp, so a link or a pipe there is not followed. */
static bool read_plain_file(const char *path, struct buffer *text)
{
    struct stat status;
    struct error ignored;

    return lstat(path, &status) == 0 && S_ISREG(status.st_mode) &&
           file_read(path, text, &ignored) == 0;
}

void jit_map_load(struct jit_map *map, const char *path, pid_t pid)
{
    AUTO_FREE char *ours = xasprintf("/tmp/perf-%d.map", pid);
    AUTO_BUFFER text = {0};

    if (read_plain_file(path, &text) || read_plain_file(ours, &text))
        jit_map_parse(map, text.data, text.length);
}

const char *jit_map_find(const struct jit_map *map, uint64_t address)
{
    const struct range *range = ranges_find(&map->ranges, address);

    return range ? map->text.data + range->value : NULL;
}

void jit_map_release(struct jit_map *map)
{
    buffer_release(&map->text);
    ranges_release(&map->ranges);
}
