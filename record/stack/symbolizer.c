#include "record/stack/symbolizer.h"

#include <stdlib.h>

#include "record/stack/namer.h"

struct symbolizer {
    struct code_map *code;
    struct namer *namer;
};

struct symbolizer *symbolizer_new(struct symbol_cache *cache, struct profile *profile)
{
    struct symbolizer *symbolizer = xcalloc(1, sizeof(*symbolizer));

    symbolizer->code = code_map_new(cache);
    symbolizer->namer = namer_new(symbolizer->code, profile);
    return symbolizer;
}

void symbolizer_free(struct symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    namer_finish(symbolizer->namer);
    namer_free(symbolizer->namer);
    code_map_free(symbolizer->code);
    free(symbolizer);
}

bool symbolizer_read_process(struct symbolizer *symbolizer, pid_t pid)
{
    return code_map_read_process(symbolizer->code, pid);
}

void symbolizer_read_maps(struct symbolizer *symbolizer, pid_t pid, const char *maps)
{
    AUTO_FREE char *copy = xstrdup(maps);

    code_map_parse_process(symbolizer->code, pid, copy);
}

const uint32_t *symbolizer_name(struct symbolizer *symbolizer, pid_t pid, const uint64_t *addresses,
                                size_t count, bool is_cut, size_t *depth)
{
    const struct address_space *space = code_map_space(symbolizer->code, pid);
    struct raw_stack stack;

    stack.depth = MIN_OF(count, (size_t)DEEPEST_STACK);
    stack.end = is_cut || stack.depth < count ? STACK_CUT : STACK_WHOLE;
    for (size_t i = 0; i < stack.depth; i++)
        stack.frames[i] = address_space_find(space, addresses[i] - 1);

    struct named_stack named = namer_name(symbolizer->namer, &stack, false, 1);

    *depth = named.depth;
    return named.frames;
}

void symbolizer_list_binaries(struct symbol_cache *cache, const struct pid_list *pids,
                              struct strlist *identities)
{
    struct code_map *code = code_map_new(cache);

    for (size_t i = 0; i < pids->count; i++)
        code_map_read_process(code, pids->pids[i]);
    for (uint32_t i = 0; i < code_map_module_count(code); i++) {
        struct image *image = code_map_module(code, i)->image;

        if (image)
            strlist_addf_once(identities, "%s", image_identity(image));
    }
    strlist_sort(identities);
    code_map_free(code);
}
