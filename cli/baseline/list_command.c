#include <stdlib.h>

#include "cli/baseline/inventory.h"
#include "cli/console.h"
#include "gate/baseline/file_name.h"
#include "util/clock.h"
#include "util/units.h"

struct list_options {
    const char *commit;
    struct store_flags store;
    enum output_format format;
};

static const struct option list_rows[] = {
    {.name = "commit",
     .type = OPTION_TEXT,
     .offset = offsetof(struct list_options, commit),
     .placeholder = "REV",
     .help = "Only this commit",
     .example = "v2.4.0"},
    {.type = OPTION_GROUP,
     .offset = offsetof(struct list_options, store),
     .children = store_flag_rows},
    {.type = OPTION_GROUP,
     .offset = offsetof(struct list_options, format),
     .children = output_flags},
    {0},
};

struct summary {
    size_t profiles;
    int64_t age_ns;
    int64_t size; /* -1 if that of any profile is unknown */
    struct strlist instances;
    struct strlist types;
};

static struct summary summarize(const struct stored_list *list)
{
    struct summary summary = {0};

    for (size_t i = 0; i < list->count; i++) {
        const struct stored_profile *each = &list->items[i];

        if (each->is_orphan)
            continue;
        if (summary.profiles++ == 0)
            summary.age_ns = MAX_OF(clock_wall_ns() - each->end_ns, NS_PER_SECOND);
        summary.size = summary.size < 0 || each->size < 0 ? -1 : summary.size + each->size;
        strlist_addf_once(&summary.instances, "%s", each->instance);
        for (const char *const *type = stored_types; *type; type++)
            if (stored_profile_has_type(each, *type))
                strlist_addf_once(&summary.types, "%s", *type);
    }
    strlist_sort(&summary.instances);
    strlist_sort(&summary.types);
    return summary;
}

static json_t *row_as_json(const char *commit, const struct summary *summary)
{
    return json_pack("{ss sI sI so so so}", "commit", commit, "age_seconds",
                     (json_int_t)(summary->age_ns / NS_PER_SECOND), "profiles",
                     (json_int_t)summary->profiles, "instances",
                     json_from_strlist(&summary->instances), "bytes",
                     summary->size < 0 ? json_null() : json_integer(summary->size), "types",
                     json_from_strlist(&summary->types));
}

#define ROW_FORMAT "%-12.12s  %9s  %9s  %8s  %9s  %s"

static void print_row(const char *commit, const struct summary *summary)
{
    AUTO_FREE char *types = strlist_join(&summary->types, ", ");

    console_say(ROW_FORMAT, commit, units_duration((double)summary->age_ns).text,
                units_count((double)summary->instances.count).text,
                units_count((double)summary->profiles).text,
                summary->size < 0 ? "-" : units_size((double)summary->size).text,
                *types ? types : "other");
}

static int run_list(struct invocation *call, struct error *err)
{
    const struct list_options *options = call->options;
    AUTO_STORE_SESSION session = {0};
    AUTO_INVENTORY inventory = {0};

    if (store_session_open(&session, &options->store, err) < 0 ||
        inventory_load(&inventory, &session, options->commit, err) < 0)
        return -1;

    json_t *document = store_session_document(&session);
    json_t *rows = json_ensure_array(document, "baselines");

    for (size_t i = 0; i < inventory.count; i++) {
        struct summary summary = summarize(&inventory.items[i].profiles);

        if (summary.profiles && options->format == OUTPUT_TEXT) {
            if (json_array_size(rows) == 0)
                console_say(ROW_FORMAT, "COMMIT", "AGE", "INSTANCES", "PROFILES", "SIZE", "TYPES");
            print_row(inventory.items[i].commit, &summary);
        }
        if (summary.profiles)
            json_array_append_new(rows, row_as_json(inventory.items[i].commit, &summary));
        strlist_release(&summary.instances);
        strlist_release(&summary.types);
    }
    if (json_array_size(rows) == 0)
        console_note("The store '%s' has no baseline of service '%s'%s.",
                     store_label(session.store), session.place.service,
                     options->commit ? " for that commit" : "");
    if (options->format == OUTPUT_JSON)
        output_print_json(document);
    else
        json_decref(document);
    return 0;
}

const struct command baseline_list_command = {
    .name = "list",
    .summary = "Show the stored baselines",
    .description = "One line for each commit, newest first, with the age of its newest profile.",
    .example = "profduel baseline list --store s3://perf/baselines",
    .options = list_rows,
    .options_size = sizeof(struct list_options),
    .run = run_list,
};
