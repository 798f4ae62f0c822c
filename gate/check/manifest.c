#include "gate/check/manifest.h"

#include <math.h>
#include <stdlib.h>

#include "util/text.h"

const char *const side_names[SIDE_COUNT] = {"base", "candidate"};

void manifest_init(struct manifest *manifest)
{
    *manifest = (struct manifest){.started = NAN, .design = DESIGN_PAIRED};
    manifest->baseline = (struct baseline_summary){.behind = NAN, .age_seconds = NAN};
    run_summary_init(&manifest->run);
}

void manifest_release(struct manifest *manifest)
{
    strlist_release(&manifest->accepts);
    strlist_release(&manifest->policy_flags);
    strlist_release(&manifest->edited_names);
    strlist_release(&manifest->folders);
    strlist_release(&manifest->routes);
    strlist_release(&manifest->warnings);
    run_summary_release(&manifest->run);
    free(manifest->surveyed.items);
    free(manifest->aimed.items);
    free(manifest->values);
    arena_release(&manifest->arena);
    *manifest = (struct manifest){0};
}

void manifest_add_route(struct manifest *manifest, struct route_list *list,
                        struct route_share route)
{
    route.name = arena_strdup(&manifest->arena, route.name);
    *ARRAY_PUSH(list->items, list->count, list->capacity) = route;
}

/* A place in the list names files, so a mistyped entry keeps its place. */
static void read_route_list(struct manifest *manifest, struct route_list *list, const json_t *array)
{
    for (size_t i = 0; i < json_array_size(array); i++) {
        const char *name = json_get_text(json_array_get(array, i), "route");
        double share = json_get_number(json_array_get(array, i), "share");

        manifest_add_route(manifest, list,
                           (struct route_share){name ? name : "", share > 0 ? fmin(share, 1) : 1});
    }
}

static void put_route_list(json_t *document, const char *key, const struct route_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        json_array_append_new(json_ensure_array(document, key),
                              json_pack("{so so}", "route", json_from_text(list->items[i].name),
                                        "share", json_from_number(list->items[i].share)));
}

void manifest_add_value(struct manifest *manifest, struct round_value value)
{
    value.route = arena_strdup(&manifest->arena, value.route);
    value.key = arena_strdup(&manifest->arena, value.key);
    *ARRAY_PUSH(manifest->values, manifest->value_count, manifest->value_capacity) = value;
}

static void add_numbers(struct manifest *manifest, struct round_value value, json_t *object)
{
    const json_t *number = NULL;

    json_object_foreach (object, value.key, number) {
        value.value = json_number_value(number);
        if (json_is_number(number))
            manifest_add_value(manifest, value);
    }
}

void manifest_add_routes(struct manifest *manifest, size_t round, enum side side, json_t *routes)
{
    const char *route = NULL;
    json_t *numbers = NULL;

    json_object_foreach (routes, route, numbers)
        add_numbers(manifest, (struct round_value){round, side, route}, numbers);
}

static void read_rounds(struct manifest *manifest, const json_t *rounds)
{
    manifest->round_count = json_array_size(rounds);
    for (size_t round = 0; round < manifest->round_count; round++) {
        for (enum side side = 0; side < SIDE_COUNT; side++) {
            json_t *entry = json_object_get(json_array_get(rounds, round), side_names[side]);

            manifest_add_routes(manifest, round, side, json_object_get(entry, "routes"));
            add_numbers(manifest, (struct round_value){round, side}, entry);
        }
    }
}

static json_t *rounds_to_json(const struct manifest *manifest)
{
    json_t *rounds = json_array();

    for (size_t round = 0; round < manifest->round_count; round++)
        json_array_append_new(
            rounds, json_pack("{s{} s{}}", side_names[SIDE_BASELINE], side_names[SIDE_CANDIDATE]));
    for (size_t i = 0; i < manifest->value_count; i++) {
        const struct round_value *value = &manifest->values[i];
        json_t *entry =
            json_object_get(json_array_get(rounds, value->round), side_names[value->side]);

        if (value->route)
            entry = json_ensure_object(json_ensure_object(entry, "routes"), value->route);
        json_put_number(entry, value->key, value->value);
    }
    return rounds;
}

/* An unknown design gets the limits of the independent one, which assume the least. */
static enum design design_named(const char *name)
{
    for (enum design design = 0; design_names[design]; design++)
        if (text_equal(name, design_names[design]))
            return design;
    return DESIGN_INDEPENDENT;
}

void manifest_read(struct manifest *manifest, const json_t *document)
{
    struct arena *arena = &manifest->arena;

    manifest->id = arena_strdup(arena, json_get_text(document, "id"));
    manifest->service = arena_strdup(arena, json_get_text(document, "service"));
    manifest->started = json_get_number(document, "started");
    manifest->design = design_named(json_get_text(document, "design"));
    manifest->is_calibration = json_get_flag(document, "calibration");
    manifest->is_whole = json_get_flag(document, "whole");
    manifest->skipped = arena_strdup(arena, json_get_text(document, "skipped"));
    manifest->invalid_reason = arena_strdup(arena, json_get_text(document, "doubt"));
    manifest->shortfall = arena_strdup(arena, json_get_text(document, "shortfall"));
    json_get_strlist(document, "accepts", &manifest->accepts);
    json_get_strlist(document, "policy_flags", &manifest->policy_flags);
    json_get_strlist(document, "edited_names", &manifest->edited_names);
    json_get_strlist(document, "parts", &manifest->folders);
    json_get_strlist(document, "routes", &manifest->routes);
    read_route_list(manifest, &manifest->surveyed, json_object_get(document, "surveyed"));
    read_route_list(manifest, &manifest->aimed, json_object_get(document, "aimed"));
    json_get_strlist(document, "warnings", &manifest->warnings);
    run_summary_read(&manifest->run, json_object_get(document, "run"), arena);
    baseline_summary_read(&manifest->baseline, json_object_get(document, "production"), arena);
    read_rounds(manifest, json_object_get(document, "rounds"));
}

json_t *manifest_to_json(const struct manifest *manifest)
{
    json_t *document = json_pack("{si}", "profduel_recording", RECORDING_FORMAT);

    json_put_flag(document, "whole", manifest->is_whole);
    json_put_text(document, "id", manifest->id);
    json_put_text(document, "service", manifest->service);
    json_put_number(document, "started", manifest->started);
    json_put_text(document, "design", design_names[manifest->design]);
    json_put_flag(document, "calibration", manifest->is_calibration);
    json_put_text(document, "skipped", manifest->skipped);
    json_put_text(document, "doubt", manifest->invalid_reason);
    json_put_text(document, "shortfall", manifest->shortfall);
    json_object_set_new(document, "accepts", json_from_strlist(&manifest->accepts));
    json_object_set_new(document, "policy_flags", json_from_strlist(&manifest->policy_flags));
    json_object_set_new(document, "parts", json_from_strlist(&manifest->folders));
    json_object_set_new(document, "routes", json_from_strlist(&manifest->routes));
    put_route_list(document, "surveyed", &manifest->surveyed);
    put_route_list(document, "aimed", &manifest->aimed);
    json_object_set_new(document, "warnings", json_from_strlist(&manifest->warnings));
    json_object_set_new(document, "run", run_summary_to_json(&manifest->run));
    if (manifest->baseline.commit)
        baseline_summary_put(&manifest->baseline, json_ensure_object(document, "production"));
    json_object_set_new(document, "rounds", rounds_to_json(manifest));
    return document;
}
