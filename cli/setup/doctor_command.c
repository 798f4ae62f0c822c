#include <stdio.h>
#include <stdlib.h>

#include "cli/command.h"
#include "gate/baseline/baseline.h"
#include "gate/forge/forge.h"
#include "gate/setup/trial.h"
#include "replay/load/workload.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/text.h"

struct doctor_options {
    const char *config;
    const char *pids;
    bool no_try;
};

static const struct option doctor_flags[] = {
    {.name = "config",
     .type = OPTION_TEXT,
     .offset = offsetof(struct doctor_options, config),
     .placeholder = "FILE",
     .help = "The config to check; by default the nearest " CONFIG_FILE_NAME,
     .example = "api/" CONFIG_FILE_NAME},
    {.name = "pid",
     .letter = 'p',
     .type = OPTION_TEXT,
     .offset = offsetof(struct doctor_options, pids),
     .placeholder = "PID",
     .help = "Also check that this running process can be sampled and named",
     .example = "4242"},
    {.name = "no-try",
     .type = OPTION_FLAG,
     .offset = offsetof(struct doctor_options, no_try),
     .help = "Build and start nothing"},
    {0},
};

static void examine_config(struct diagnostics *diagnostics, const char *path)
{
    struct error err = {0};

    if (config_load(&diagnostics->config, path, &err) < 0)
        diagnostics_add_error(diagnostics, HEALTH_PROBLEM, &err, "correct the file");
    else if (!diagnostics->config->path)
        diagnostics_add(diagnostics, HEALTH_PROBLEM, "run 'profduel init'",
                        "there is no " CONFIG_FILE_NAME);
    else if (!diagnostics->config->check.run)
        diagnostics_add(diagnostics, HEALTH_PROBLEM,
                        "add 'run: COMMAND', which starts the service on $PORT",
                        "%s does not say how to start the service", diagnostics->config->path);
    else
        diagnostics_add(diagnostics, HEALTH_OK, NULL, "%s", diagnostics->config->path);
}

static void examine_traffic(struct diagnostics *diagnostics)
{
    const struct config *config = diagnostics->config;
    AUTO_STRLIST captures = {0};
    struct workload workload = {0};
    struct error err = {0};

    if (!config || !config->traffic.captures.count)
        return;
    for (size_t i = 0; i < config->traffic.captures.count; i++)
        strlist_take(&captures, path_join(config->folder, config->traffic.captures.items[i]));
    if (workload_load(&workload, &config->traffic, &captures, &(struct strlist){0}, &err) < 0)
        diagnostics_add_error(diagnostics, HEALTH_PROBLEM, &err,
                              "point the key `traffic` at a capture");
    else
        diagnostics_add(diagnostics, HEALTH_OK, NULL, "%.0f of %.0f requests will be replayed",
                        json_get_number(workload.counts, "sent"),
                        json_get_number(workload.counts, "read"));
    workload_release(&workload);
}

static int find_base(struct repo *repo, struct commit_id *base, struct error *err)
{
    struct commit_id head;

    return repo_resolve_local(repo, "HEAD", &head, err) < 0
               ? -1
               : forge_find_base(repo, &head, base, err);
}

static void examine_repository(struct diagnostics *diagnostics)
{
    struct commit_id base;
    struct error err = {0};

    if (repo_open(&diagnostics->repo, diagnostics->config ? diagnostics->config->folder : ".",
                  &err) < 0)
        diagnostics_add_error(diagnostics, HEALTH_PROBLEM, &err,
                              "run profduel in the service's checkout");
    else if (find_base(diagnostics->repo, &base, &err) < 0)
        diagnostics_add_error(diagnostics, HEALTH_PROBLEM, &err,
                              "commit, or give 'check' a --base");
    else
        diagnostics_add(diagnostics, HEALTH_OK, NULL, "%s; the base commit would be %.*s",
                        repo_top(diagnostics->repo), SHORT_ID_LENGTH, base.hex);
}

static void examine_store(struct diagnostics *diagnostics)
{
    const struct config *config = diagnostics->config;
    AUTO_BUFFER summary = {0};
    struct error err = {0};

    if (!config) {
        diagnostics_add(diagnostics, HEALTH_NOTE, NULL, "not checked without the config");
        return;
    }

    struct baseline_query query = {.settings = &config->baseline,
                                   .service = config_service(config),
                                   .config_folder = config->folder,
                                   .repo = diagnostics->repo};

    if (baseline_probe(&query, &summary, &err) == 0)
        diagnostics_add(diagnostics, HEALTH_OK, NULL, "%s", buffer_text(&summary));
    else if (err.kind == ERROR_NOT_FOUND && !config->baseline.required)
        diagnostics_add_error(diagnostics, HEALTH_NOTE, &err,
                              "store profiles with 'profduel baseline put'");
    else
        diagnostics_add_error(diagnostics, HEALTH_PROBLEM, &err,
                              "check the keys `baseline` and `store`");
}

static void examine_token(struct diagnostics *diagnostics)
{
    AUTO_BUFFER summary = {0};
    struct error err = {0};

    if (forge_check_token(&summary, &err) == 0)
        diagnostics_add(diagnostics, HEALTH_OK, NULL, "%s", buffer_text(&summary));
    else if (err.kind == ERROR_NOT_FOUND)
        diagnostics_add(diagnostics, HEALTH_NOTE, NULL,
                        "not checked: only --post in a CI job needs one");
    else
        diagnostics_add_error(diagnostics, HEALTH_PROBLEM, &err,
                              "give the job a token that may comment");
}

static int run(struct invocation *call, struct error *err)
{
    const struct doctor_options *options = call->options;
    struct diagnostics diagnostics = {0};
    AUTO_PID_LIST pids = {0};

    if (options->pids && pid_list_parse(&pids, options->pids, err) < 0)
        return -1;
    proctree_add_descendants(&pids);
    diagnostics.topic = "config";
    examine_config(&diagnostics, options->config);
    diagnostics.topic = "traffic";
    examine_traffic(&diagnostics);
    interrupt_catch();
    if (!diagnostics.problem_count && !options->no_try && !pids.count &&
        !call->operands.words.count)
        trial_run(&(struct trial){0}, &diagnostics);
    diagnostics.topic = "sampler";
    diagnostics_examine_sampler(&diagnostics, &pids);
    diagnostics.topic = "agent";
    diagnostics_examine_agent(&diagnostics);
    diagnostics.topic = "symbols";
    diagnostics_examine_symbols(&diagnostics, &call->operands.words, &pids);
    diagnostics.topic = "repository";
    examine_repository(&diagnostics);
    diagnostics.topic = "store";
    examine_store(&diagnostics);
    diagnostics.topic = "token";
    examine_token(&diagnostics);

    fputs(buffer_text(&diagnostics.report), stdout);
    if (diagnostics.problem_count) {
        printf("\n%zu problem%s to fix.\n", diagnostics.problem_count,
               text_plural(diagnostics.problem_count));
        call->exit_code = EXIT_ERROR;
    }
    buffer_release(&diagnostics.report);
    repo_free(diagnostics.repo);
    config_free(diagnostics.config);
    return interrupt_check(err);
}

const struct command doctor_command = {
    .name = "doctor",
    .operands = "[PROGRAM...]",
    .most_operands = ANY_NUMBER_OF_OPERANDS,
    .summary = "Check this machine and project, and say how to fix what is wrong",
    .description = "Looks at the config, the traffic, the sampler, what the agent needs, the "
                   "symbols of each PROGRAM (by "
                   "default the one that `run` starts), the repository, the store and the token. "
                   "Without a PROGRAM or --pid, it also builds the working tree, starts it and "
                   "sends it requests. Exits 2 if there is a problem.",
    .example = "profduel doctor build/shop",
    .options = doctor_flags,
    .options_size = sizeof(struct doctor_options),
    .run = run,
};
