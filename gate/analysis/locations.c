#include "gate/analysis/locations.h"

#include "gate/git/source_path.h"
#include "util/file.h"
#include "util/text.h"

struct resolver {
    const struct change_record *record;
    struct change *change;
};

static const char *resolve(const struct resolver *resolver, const char *path)
{
    const struct strlist *sources = &resolver->record->sources;

    if (sources->count == 0)
        return resolver->change ? change_resolve_path(resolver->change, path) : NULL;

    AUTO_FREE char *normal = path_normalize(path);
    const char *inside = change_record_below_root(resolver->record, normal);
    const char *tracked = source_path_match(sources, inside ? inside : normal);

    /* A submodule's or a generated file may end like a tracked one. */
    return inside && !text_equal(tracked, inside) ? NULL : tracked;
}

static void relocate(const struct resolver *resolver, struct code_location *location,
                     struct arena *arena)
{
    const char *tracked = location->file ? resolve(resolver, location->file) : NULL;

    if (tracked) {
        location->file = arena_strdup(arena, tracked);
        location->is_in_repository = true;
    }
}

static void relocate_shares(const struct resolver *resolver, struct function_share *shares,
                            size_t count, struct arena *arena)
{
    for (size_t i = 0; i < count; i++)
        relocate(resolver, &shares[i].location, arena);
}

void locations_make_relative(struct result *result, const struct change_record *record,
                             struct change *change)
{
    const struct resolver *resolver = &(struct resolver){record, change};
    const struct result_production *production = result->production;
    struct arena *arena = &result->arena;

    for (size_t i = 0; i < result->finding_count; i++) {
        struct result_finding *finding = &result->findings[i];

        relocate(resolver, finding->package.name ? &finding->package.caller : &finding->location,
                 arena);
        for (size_t step = 0; step < finding->path_length; step++)
            relocate(resolver, &finding->path[step], arena);
        relocate_shares(resolver, finding->callees, finding->callee_count, arena);
    }
    for (size_t i = 0; i < result->overview.function_count; i++)
        relocate(resolver, &result->overview.functions[i].location, arena);
    if (production)
        relocate_shares(resolver, production->missed, production->missed_count, arena);
}
