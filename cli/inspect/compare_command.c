

#include "cli/command.h"
#include "cli/inspect/selection.h"
#include "cli/report_print.h"
#include "gate/analysis/verdict.h"
#include "gate/config/config.h"
#include "profile/load/dataset_load.h"
#include "util/text.h"

struct compare_options {
    enum design design;
    struct selection selection;
    struct policy_options policy;
    struct strlist accepts;
    const char *production;
    const char *config;
    const char *out;
    struct report_options report;
};

#define FIELD(member) .offset = offsetof(struct compare_options, member)

static const struct option flags[] = {
    {.name = "design",
     .type = OPTION_CHOICE,
     FIELD(design),
     .placeholder = "DESIGN",
     .choices = design_names,
     .fallback = "independent",
     .help = "How the sides were recorded: together, round by round (paired), apart in one "
             "environment (independent), or in different ones (across)",
     .example = "paired"},
    {.type = OPTION_GROUP, FIELD(selection), .children = selection_flags},
    {.type = OPTION_GROUP, FIELD(policy), .children = policy_flags},
    {.name = "accept",
     .type = OPTION_LIST,
     FIELD(accepts),
     .placeholder = "TEXT",
     .help = "Accept an intended cost, in the words of a Profduel-Accept trailer",
     .example = "verify_token +25% stronger hash"},
    {.name = "production",
     .type = OPTION_TEXT,
     FIELD(production),
     .placeholder = "PATH",
     .help = "Production's profiles, a file or a folder, to say what each finding will cost there",
     .example = "production/"},
    {.name = "config",
     .type = OPTION_TEXT,
     FIELD(config),
     .placeholder = "FILE",
     .help = "Take the policy from this file, not from the nearest " CONFIG_FILE_NAME,
     .example = "perf/.profduel.yml"},
    {.name = "out",
     .type = OPTION_TEXT,
     FIELD(out),
     .placeholder = "DIR",
     .help = "Also write result.json and every report into this folder",
     .example = "report"},
    {.type = OPTION_GROUP, FIELD(report), .children = report_flags},
    {0},
};

static int reach(const struct invocation *call, const struct config *config, json_t **result,
                 struct error *err)
{
    const struct compare_options *options = call->options;
    struct measurement measurement = {.type = options->selection.type};
    AUTO_STRLIST production = {0};
    struct verdict_request request = {
        .design = options->design,
        .policy = &config->policy,
        .selection = &options->selection,
        .measurements = &measurement,
        .measurement_count = 1,
        .accepts = &options->accepts,
        .production = &production,
    };
    int status =
        options->production ? dataset_list_replicates(options->production, &production, err) : 0;

    for (int side = 0; side < SIDE_COUNT && status == 0; side++)
        status = dataset_list_replicates(call->operands.words.items[side],
                                         &measurement.replicates[side], err);
    if (status == 0)
        status = verdict_reach(&request, result, err);
    for (int side = 0; side < SIDE_COUNT; side++)
        strlist_release(&measurement.replicates[side]);
    return status;
}

static void add_flag(struct buffer *out, const struct option *row, const char *value)
{
    buffer_printf(out, " --%s", row->name);
    if (value) {
        buffer_add_char(out, ' ');
        text_add_shell_word(out, value);
    }
}

/* Spells the given flags out again, except those that only say where the report goes. */
static void add_flags(struct buffer *out, const struct option *table, const void *values)
{
    for (const struct option *row = table; row->type; row++) {
        const void *field = (const char *)values + row->offset;
        const struct strlist *list = field;

        if (row->children == report_flags || text_equal(row->name, "out"))
            continue;
        if (row->type == OPTION_GROUP)
            add_flags(out, row->children, field);
        if (row->type == OPTION_CHOICE)
            add_flag(out, row, row->choices[*(const int *)field]);
        if (row->type == OPTION_FLAG && *(const bool *)field)
            add_flag(out, row, NULL);
        if (row->type == OPTION_TEXT && *(const char *const *)field)
            add_flag(out, row, *(const char *const *)field);
        for (size_t i = 0; row->type == OPTION_LIST && i < list->count; i++)
            add_flag(out, row, list->items[i]);
        for (size_t i = 0; row->type == OPTION_MAP && i < list->count; i += 2) {
            AUTO_FREE char *pair = xasprintf("%s=%s", list->items[i], list->items[i + 1]);

            add_flag(out, row, pair);
        }
    }
}

static void put_repeat(json_t *result, const struct invocation *call)
{
    AUTO_BUFFER command = {0};

    buffer_add_text(&command, "profduel compare");
    for (int side = 0; side < SIDE_COUNT; side++) {
        buffer_add_char(&command, ' ');
        text_add_shell_word(&command, call->operands.words.items[side]);
    }
    add_flags(&command, flags, call->options);
    json_put_text(result, "repeat", buffer_text(&command));
}

/* Profiles that exist already cannot leave a route out. */
static int check_accepts(const struct strlist *accepts, struct error *err)
{
    AUTO_STRLIST routes = {0};

    verdict_accepted_routes(accepts, &routes);
    if (routes.count == 0)
        return 0;
    error_set(err, "only 'check' can leave out a route such as '%s'", routes.items[0]);
    return error_hint(err, "accept or --ignore the function that handles it");
}

static int run(struct invocation *call, struct error *err)
{
    const struct compare_options *options = call->options;
    struct config *config = NULL;
    json_t *result = NULL;
    int status = -1;

    if (check_accepts(&options->accepts, err) < 0 || config_load(&config, options->config, err) < 0)
        goto out;
    policy_override(&config->policy, &options->policy);
    if (reach(call, config, &result, err) < 0)
        goto out;
    json_put_text(result, "command", compare_command.name);
    json_put_text(result, "service", config->service);
    json_put_text(result, "version", PACKAGE_VERSION);
    put_repeat(result, call);
    call->exit_code = verdict_exit_code(result, &config->policy);
    if (options->out && report_save(result, options->out, err) < 0)
        goto out;
    status = report_print(result, &options->report, err);
out:
    json_decref(result);
    config_free(config);
    return status;
}

const struct command compare_command = {
    .name = "compare",
    .operands = "BASELINE CANDIDATE",
    .least_operands = SIDE_COUNT,
    .most_operands = SIDE_COUNT,
    .summary = "Give the verdict on existing profiles",
    .description = "A side is a file or a folder. Each file in a folder is a replicate, and so is "
                   "each subfolder, whose files are one process's windows. A paired design pairs "
                   "the replicates in name order.",
    .example = "profduel compare before/ after/ --design paired",
    .options = flags,
    .options_size = sizeof(struct compare_options),
    .run = run,
};
