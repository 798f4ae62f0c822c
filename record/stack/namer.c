#include "record/stack/namer.h"

#include <stdlib.h>
#include <string.h>

#include "record/symbols/jit_map.h"
#include "record/symbols/kernel_symbols.h"
#include "util/file.h"
#include "util/patterns.h"
#include "util/text.h"

/* A smaller share of unnamed code is not worth a warning. */
#define NOTABLE_SHARE 0.02

/* The profile's frames for one address. */
struct named_address {
    const uint32_t *frames;
    uint32_t count;
    bool is_unnamed;
    bool is_main;
};

struct module_use {
    double weight;         /* of the stacks that pass through it */
    double unnamed_weight; /* of those that end in it without a name */
    size_t last_stack;
    bool is_checked;
    struct image *image; /* once checked; NULL if it gives no names */
    bool has_jit_map;
    struct jit_map jit_map;
};

struct namer {
    const struct code_map *code;
    struct profile *profile;
    struct intern_table addresses;
    struct named_address *named; /* by the number of the address */
    size_t named_capacity;
    struct module_use *uses; /* by module */
    size_t use_count, use_capacity;
    uint32_t *frames;
    size_t depth, frame_capacity;
    size_t stack_count;
    double weight;
};

struct namer *namer_new(const struct code_map *code, struct profile *profile)
{
    struct namer *namer = xcalloc(1, sizeof(*namer));

    namer->code = code;
    namer->profile = profile;
    return namer;
}

void namer_free(struct namer *namer)
{
    if (!namer)
        return;
    for (size_t i = 0; i < namer->use_count; i++)
        jit_map_release(&namer->uses[i].jit_map);
    free(namer->uses);
    free(namer->named);
    free(namer->frames);
    intern_release(&namer->addresses);
    free(namer);
}

static struct image *intact_image(const struct module *module)
{
    return module->image && !image_is_overwritten(module->image) ? module->image : NULL;
}

static struct module_use *use_of(struct namer *namer, uint32_t module)
{
    while (namer->use_count <= module)
        *ARRAY_PUSH(namer->uses, namer->use_count, namer->use_capacity) = (struct module_use){0};
    return &namer->uses[module];
}

static uint32_t add_frame(struct profile *profile, const struct place *place, const char *module,
                          bool is_inlined)
{
    const char *file_name = path_name(module);
    AUTO_FREE char *stand_in =
        place->function || *file_name == '[' ? NULL : xasprintf("[%s]", file_name);
    struct profile_function function = {place->function, place->file, module, place->start_line};

    if (!function.name)
        function.name = stand_in ? stand_in : file_name;
    return profile_add_frame(profile, (struct profile_frame){
                                          .function = profile_add_function(profile, &function),
                                          .line = place->line,
                                          .is_inlined = is_inlined,
                                      });
}

static const char *jit_name(struct namer *namer, struct code_address at)
{
    const struct module *module = code_map_module(namer->code, at.module);
    struct module_use *use = use_of(namer, at.module);

    if (!use->has_jit_map)
        jit_map_load(&use->jit_map, module->jit_map_path, module->jit_pid);
    use->has_jit_map = true;
    return jit_map_find(&use->jit_map, at.address);
}

static struct image *image_of(struct namer *namer, uint32_t module)
{
    struct module_use *use = use_of(namer, module);

    if (!use->is_checked)
        use->image = intact_image(code_map_module(namer->code, module));
    use->is_checked = true;
    return use->image;
}

static bool is_kernel(const struct namer *namer, struct code_address at)
{
    return text_equal(code_map_module(namer->code, at.module)->path, KERNEL_MODULE_PATH);
}

static struct named_address name_anew(struct namer *namer, struct code_address at)
{
    const struct module *module = code_map_module(namer->code, at.module);
    struct place only = {.function = module->jit_pid        ? jit_name(namer, at)
                                     : is_kernel(namer, at) ? kernel_symbol_name(at.address)
                                                            : NULL};
    size_t count = 1;
    struct image *image = image_of(namer, at.module);
    const struct place *places = image ? image_places(image, at.address, &count) : &only;
    uint32_t *frames = arena_alloc(&namer->addresses.arena, count, sizeof(*frames));

    for (size_t i = 0; i < count; i++)
        frames[i] = add_frame(namer->profile, &places[i], module->path, i > 0);
    return (struct named_address){frames, (uint32_t)count, !places->function,
                                  text_equal(places->function, "main")};
}

static struct named_address name_address(struct namer *namer, struct code_address at)
{
    const uint64_t key[] = {at.module, at.address};
    size_t known = namer->addresses.count;
    uint32_t number = intern_add(&namer->addresses, key, sizeof(key));

    if (number == known)
        *ARRAY_PUSH(namer->named, known, namer->named_capacity) = name_anew(namer, at);
    return namer->named[number];
}

static void push(struct namer *namer, uint32_t frame)
{
    *ARRAY_PUSH(namer->frames, namer->depth, namer->frame_capacity) = frame;
}

static void push_marker(struct namer *namer, const char *name)
{
    push(namer, add_frame(namer->profile, &(struct place){.function = name}, "", false));
}

/* How many frames lie below the outermost main(), that included; 0 without one. */
static size_t depth_from_main(struct namer *namer, const struct raw_stack *stack)
{
    enum { MOST_START_UP_FRAMES = 5 };

    for (size_t depth = stack->depth; depth && depth + MOST_START_UP_FRAMES > stack->depth; depth--)
        if (name_address(namer, stack->frames[depth - 1]).is_main)
            return depth;
    return 0;
}

static void push_address(struct namer *namer, struct code_address at, bool is_leaf, double weight)
{
    struct named_address named = name_address(namer, at);
    struct module_use *use = use_of(namer, at.module);

    if (use->last_stack != namer->stack_count)
        use->weight += weight;
    use->last_stack = namer->stack_count;
    if (is_leaf && named.is_unnamed)
        use->unnamed_weight += weight;
    /* A run of unnamed frames in one module says no more than one of them. */
    if (named.is_unnamed && namer->depth && namer->frames[namer->depth - 1] == named.frames[0])
        return;
    for (uint32_t i = 0; i < named.count; i++)
        push(namer, named.frames[i]);
}

struct named_stack namer_name(struct namer *namer, const struct raw_stack *stack, bool in_kernel,
                              double weight)
{
    size_t from_main = depth_from_main(namer, stack);
    size_t kernel_depth = 0;
    bool is_cut = !from_main && stack->end != STACK_WHOLE && (stack->depth || !in_kernel);

    namer->depth = 0;
    namer->stack_count++;
    namer->weight += weight;
    if (is_cut)
        push_marker(namer, PROFILE_CUT_FRAME);
    while (kernel_depth < stack->depth && is_kernel(namer, stack->frames[kernel_depth]))
        kernel_depth++;
    for (size_t i = from_main ? from_main : stack->depth; i-- > kernel_depth;)
        push_address(namer, stack->frames[i], i == kernel_depth, weight);
    if (in_kernel)
        push_marker(namer, PROFILE_KERNEL_FRAME);
    while (kernel_depth--)
        if (!name_address(namer, stack->frames[kernel_depth]).is_unnamed)
            push_address(namer, stack->frames[kernel_depth], false, weight);
    return (struct named_stack){namer->frames, namer->depth, is_cut};
}

bool module_is_system_library(const struct module *module)
{
    static const char *const patterns[] = {"/usr/lib*.so*", "/lib*.so*", "[*]", NULL};

    return patterns_match(patterns, module->path);
}

int module_check_names(const struct module *module, struct error *err)
{
    const char *name = path_name(module->path);

    if (module->jit_pid) {
        error_record(err, ERROR_FAILED, "generated code has no names");
        return error_hint(err, "have the runtime write /tmp/perf-PID.map, or use its own profiler");
    }
    if (!intact_image(module)) {
        error_record(err, ERROR_FAILED,
                     "%s was replaced or deleted after it was loaded, or cannot be read, so its "
                     "functions have no names",
                     name);
        return error_hint(err, "restart the service from files that stay, or record as root");
    }

    struct image_facts facts = image_facts(module->image);

    if (facts.has_names || (!facts.refused_debug_file && module_is_system_library(module)))
        return 0;
    if (facts.refused_debug_file) {
        error_record(err, ERROR_FAILED,
                     "%s is stripped, and its debug file %s is of another build and was refused",
                     name, path_name(facts.refused_debug_file));
        return error_hint(err, "keep the one that was made with it");
    }
    error_record(err, ERROR_FAILED, "%s is stripped, so its functions have no names", name);
    return error_hint(err, "build it with -g and without -s or strip, put its debug file beside it "
                           "or under /usr/lib/debug, or set DEBUGINFOD_URLS");
}

void namer_finish(struct namer *namer)
{
    struct profile *profile = namer->profile;
    double heaviest = 0;

    for (uint32_t i = MODULE_UNKNOWN + 1; i < namer->use_count; i++) {
        const struct module *module = code_map_module(namer->code, i);
        const struct module_use *use = &namer->uses[i];
        struct error problem;

        if (use->unnamed_weight > NOTABLE_SHARE * namer->weight &&
            module_check_names(module, &problem) < 0)
            strlist_addf_once(&profile->warnings, "%s: %s", problem.message, problem.hint);
        if (module->image && *image_build_id(module->image) && use->weight > heaviest &&
            !module_is_system_library(module)) {
            heaviest = use->weight;
            profile->origin.build_id = arena_strdup(&profile->arena, image_build_id(module->image));
        }
    }
}
