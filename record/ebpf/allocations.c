#include "record/ebpf/allocations.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "profile/measure.h"
#include "record/symbols/code_map.h"
#include "util/alloc.h"
#include "util/text.h"

static const struct allocator_function {
    const char *name;
    uint8_t size_argument;
    bool has_count;
} functions[] = {
    {"malloc", 0},   {"calloc", 1, true},  {"realloc", 1},
    {"memalign", 1}, {"aligned_alloc", 1}, {"posix_memalign", 2},
};

/* The offset in the file at which the function starts; 0 without one. */
static uint64_t find_function(struct image *image, const char *name)
{
    const unsigned char *file = (const void *)elf_rawfile(image_file(image)->elf, NULL);
    struct function_symbol symbol;

    for (size_t i = 0; image_function(image, i, &symbol); i++) {
        const unsigned char *code =
            text_equal(symbol.name, name) ? image_code_at(image, symbol.start).data : NULL;

        if (code)
            return (uint64_t)(code - file);
    }
    return 0;
}

/* One that the program links or preloads stands in for the C library's. NULL without any. */
static struct image *find_allocator(const struct code_map *code)
{
    struct image *found = NULL;

    for (uint32_t i = 0; i < code_map_module_count(code); i++) {
        struct image *image = code_map_module(code, i)->image;

        if (!image || !find_function(image, "malloc"))
            continue;
        if (!path_is_c_library(image_path(image)))
            return image;
        /* glibc's dynamic linker has a small one for its own use. */
        if (!found || find_function(image, "posix_memalign"))
            found = image;
    }
    return found;
}

static int probe_allocator(struct ebpf_allocations *allocations, const struct ebpf_program *program,
                           pid_t pid, struct image *image, struct error *err)
{
    /* By our descriptor, which leads to the mapped file whatever has become of its path. */
    AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", image_file(image)->fd);
    bool is_glibc = find_function(image, "gnu_get_libc_version");
    uint64_t previous = 0;

    for (size_t i = 0; i < ARRAY_LEN(functions); i++) {
        uint64_t offset = find_function(image, functions[i].name);
        union allocator_shape shape = {0};
        struct bpf_uprobe_opts options;

        /* In older versions of glibc, aligned_alloc() is another name of memalign(). */
        if (!offset || offset == previous)
            continue;
        previous = offset;
        shape.size = functions[i].size_argument;
        shape.has_count = functions[i].has_count;
        shape.passes_null_on = is_glibc && text_equal(functions[i].name, "realloc");
        memset(&options, 0, sizeof(options));
        options.sz = sizeof(options);
        options.bpf_cookie = shape.cookie;

        struct bpf_link *link =
            bpf_program__attach_uprobe_opts(program->sampling, pid, path, offset, &options);

        if (!link && errno == ESRCH)
            return 0;
        if (!link) {
            error_record_errno(err, "cannot put a uprobe on %s() in process %d", functions[i].name,
                               pid);
            return error_hint(err, "that takes CONFIG_UPROBE_EVENTS, and root or CAP_SYS_ADMIN");
        }
        allocations->links = array_reserve(allocations->links, &allocations->capacity,
                                           allocations->count + 1, sizeof(struct bpf_link *));
        allocations->links[allocations->count++] = link;
    }
    return 0;
}

int ebpf_allocations_start(struct ebpf_allocations *allocations, const struct ebpf_program *program,
                           struct symbol_cache *symbols, const struct pid_list *pids,
                           struct error *err)
{
    int status = 0;

    for (size_t i = 0; status == 0 && i < pids->count; i++) {
        struct code_map *code = code_map_new(symbols);

        code_map_read_process(code, pids->pids[i]);

        struct image *image = find_allocator(code);

        if (image)
            status = probe_allocator(allocations, program, pids->pids[i], image, err);
        code_map_free(code);
    }
    /* Each probe takes long to set and to remove, and all must count for the same time. */
    allocations->program = program;
    ebpf_program_run(program, "switch_allocations", true, 0, 0);
    if (status < 0 || allocations->count)
        return status;
    error_set(err, "found no malloc() in process %d or its children", pids->pids[0]);
    return error_hint(err, "a static program must keep its symbols; for Go, use --url");
}

void ebpf_allocations_stop(struct ebpf_allocations *allocations)
{
    if (allocations->program)
        ebpf_program_run(allocations->program, "switch_allocations", false, 0, 0);
    for (size_t i = 0; i < allocations->count; i++)
        bpf_link__destroy(allocations->links[i]);
    free(allocations->links);
    *allocations = (struct ebpf_allocations){0};
}

void ebpf_allocations_describe(struct profile *profile)
{
    profile->types[0] = (struct profile_type){"alloc_space" MEASURE_COUNT_SUFFIX, UNIT_COUNT};
    profile->types[1] = (struct profile_type){"alloc_space", UNIT_BYTES};
    profile->default_type = profile->types[1].name;
    profile->period_type = (struct profile_type){"space", UNIT_BYTES};
    profile->period = EBPF_BYTES_PER_SAMPLE;
}
