#include "cli/command.h"
#include "gate/config/config.h"
#include "gate/forge/forge.h"
#include "gate/report/report.h"

struct post_options {
    const char *config;
};

static const struct option post_flags[] = {
    {.name = "config",
     .type = OPTION_TEXT,
     .offset = offsetof(struct post_options, config),
     .placeholder = "FILE",
     .help = "The config that says what is posted, instead of the nearest " CONFIG_FILE_NAME,
     .example = "services/shop/" CONFIG_FILE_NAME},
    {0},
};

static int run(struct invocation *call, struct error *err)
{
    const struct post_options *options = call->options;
    json_auto_t *result = NULL;
    struct config *config = NULL;

    if (result_load(&result, call->operands.words.items[0], err) < 0 ||
        config_load(&config, options->config, err) < 0)
        return -1;
    /* The file may be a stranger's: its links and its pull request give way to this job's. */
    forge_describe(result);
    /* A job that is for one service does not let it speak for another. */
    if (options->config && config->service)
        json_put_text(result, "service", config->service);

    int status = forge_post(result, &config->forge, err);

    config_free(config);
    return status;
}

const struct command post_command = {
    .name = "post",
    .operands = "RESULT",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Publish a saved result on its pull request",
    .description = "RESULT is a result.json or the folder that holds it. It is read as untrusted "
                   "data and nothing is run, so a job with a token can publish what a fork's job "
                   "measured. The exit code is 0 whatever the verdict, and 2 if the comment could "
                   "not be posted.",
    .example = "profduel post profduel-out",
    .options = post_flags,
    .options_size = sizeof(struct post_options),
    .run = run,
};
