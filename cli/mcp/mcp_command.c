#include "cli/baseline/session.h"
#include "cli/history/service_links.h"
#include "cli/mcp/server.h"
#include "gate/config/option_words.h"
#include "gate/history/kept_checks.h"
#include "util/file.h"

struct mcp_options {
    bool may_run;
    struct store_flags store;
    struct service_links links;
};

static const struct option mcp_rows[] = {
    {.name = "allow-run",
     .type = OPTION_FLAG,
     .offset = offsetof(struct mcp_options, may_run),
     .help = "Offer the `check` tool, which builds and runs the project's code"},
    {.type = OPTION_GROUP,
     .offset = offsetof(struct mcp_options, store),
     .children = store_flag_rows},
    {.type = OPTION_GROUP,
     .offset = offsetof(struct mcp_options, links),
     .children = service_link_flags},
    {0},
};

static int run_mcp(struct invocation *call, struct error *err)
{
    const struct mcp_options *options = call->options;
    struct repo *repo = NULL;

    if (repo_open(&repo, ".", err) < 0 && err->kind != ERROR_NOT_FOUND)
        return -1;

    AUTO_FREE char *project = path_absolute(repo ? repo_top(repo) : ".");
    AUTO_FREE char *cache = repo ? xstrdup(kept_checks_folder(NULL, repo)) : NULL;
    struct tool_context context = {project, cache, options->store.config,
                                   .may_run = options->may_run};

    repo_free(repo);
    options_to_words(store_flag_rows, &options->store, &context.store_words);
    options_to_words(service_link_flags, &options->links, &context.history_words);

    int status = server_run(&context, err);

    strlist_release(&context.store_words);
    strlist_release(&context.history_words);
    return status;
}

const struct command mcp_command = {
    .name = "mcp",
    .summary = "Answer an assistant's questions over the Model Context Protocol",
    .description = "A server on standard input and output, with tools over the history, results, "
                   "baselines and profiles of the project that it is started in.",
    .example = "profduel mcp --allow-run",
    .options = mcp_rows,
    .options_size = sizeof(struct mcp_options),
    .run = run_mcp,
};
