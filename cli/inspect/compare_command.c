#include "cli/command.h"
#include "cli/inspect/selection.h"
#include "cli/report_print.h"
#include "gate/analysis/accept.h"
#include "gate/analysis/analysis.h"
#include "gate/config/config.h"
#include "gate/config/option_words.h"
#include "gate/result/result_json.h"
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

static int compare(const struct invocation *call, const struct config *config,
                   struct result *result, struct error *err)
{
    const struct compare_options *options = call->options;
    struct measurement measurement = {.type = options->selection.type};
    AUTO_STRLIST production = {0};
    struct analysis_input input = {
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
        status = analyze(&input, result, err);
    measurement_release(&measurement);
    return status;
}

/* Leaves out the flags that only say where the report goes. */
static const char *repeat_command(const struct invocation *call, struct arena *arena)
{
    AUTO_STRLIST words = {0};

    strlist_add_all(&words, &call->operands.words);
    for (const struct option *row = flags; row->type; row++)
        if (row->children != report_flags && !text_equal(row->name, "out"))
            option_to_words(row, call->options, &words);
    return words_to_command("profduel compare", &words, arena);
}

/* Profiles that exist already cannot leave a route out. */
static int check_accepts(const struct strlist *accepts, struct error *err)
{
    AUTO_STRLIST routes = {0};

    accepts_list_routes(accepts, &routes);
    if (routes.count == 0)
        return 0;
    error_set(err, "only 'check' can leave out a route such as '%s'", routes.items[0]);
    return error_hint(err, "accept or --ignore the function that handles it");
}

static int run(struct invocation *call, struct error *err)
{
    const struct compare_options *options = call->options;
    struct config *config = NULL;
    struct result result;
    json_t *document = NULL;
    int status = -1;

    result_init(&result);
    if (check_accepts(&options->accepts, err) < 0 || config_load(&config, options->config, err) < 0)
        goto out;
    policy_override(&config->policy, &options->policy);
    if (compare(call, config, &result, err) < 0)
        goto out;
    result.command = compare_command.name;
    result.service = config->service;
    result.repeat = repeat_command(call, &result.arena);
    call->exit_code = result.exit_code;
    document = result_to_json(&result);
    if (options->out && report_save(document, options->out, err) < 0)
        goto out;
    status = report_print(document, &options->report, err);
out:
    json_decref(document);
    result_release(&result);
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
