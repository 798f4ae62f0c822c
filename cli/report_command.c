#include "cli/command.h"
#include "cli/report_print.h"

struct report_command_options {
    struct report_options report;
    const char *out;
};

static const struct option flags[] = {
    {.type = OPTION_GROUP,
     .name = "report",
     .offset = offsetof(struct report_command_options, report),
     .children = report_flags},
    {.name = "out",
     .type = OPTION_TEXT,
     .offset = offsetof(struct report_command_options, out),
     .placeholder = "DIR",
     .help = "Also write the report in every format into this folder",
     .example = "reports"},
    {0},
};

static int run(struct invocation *call, struct error *err)
{
    const struct report_command_options *options = call->options;
    json_t *result = NULL;

    if (result_load(&result, call->operands.words.items[0], err) < 0)
        return -1;

    int status = options->out ? report_save(result, options->out, err) : 0;

    if (status == 0)
        status = report_print(result, &options->report, err);
    json_decref(result);
    return status;
}

const struct command report_command = {
    .name = "report",
    .operands = "RESULT",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Render a saved result",
    .description =
        "RESULT is a result.json, a folder that has one, or - for standard input. Nothing "
        "is run, and the exit code is 0 whatever the verdict.",
    .example = "profduel report out --format html > report.html",
    .options = flags,
    .options_size = sizeof(struct report_command_options),
    .run = run,
};
