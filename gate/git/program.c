#include "gate/git/program.h"

#include <stdlib.h>
#include <string.h>

#include "gate/git/internal.h"
#include "util/clock.h"
#include "util/process.h"
#include "util/text.h"

#define DEFAULT_TIMEOUT_NS (10 * NS_PER_MINUTE)

static const char *const hook_variables[] = {
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_PREFIX",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
    "GIT_GRAFT_FILE",
    "GIT_NAMESPACE",
    "GIT_CONFIG",
};

/* Credential helpers, such as those of gh and of GitLab's runner, read these. */
static const char *const helper_tokens[] = {
    "GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITLAB_TOKEN", "CI_JOB_TOKEN",
};

static const char *const fixed_settings[] = {
    "core.hooksPath=/dev/null", "core.fsmonitor=false",         "gc.auto=0",
    "maintenance.auto=false",   "http.lowSpeedLimit=1",         "http.lowSpeedTime=60",
    "submodule.recurse=false",  "fetch.writeCommitGraph=false", "http.maxRetries=2",
    "http.maxRetryTime=30",
};

/* The first row that matches decides. */
static const struct {
    const char *words;
    enum error_kind kind;
} failure_kinds[] = {
    {"stale info", ERROR_CONFLICT},
    {"cannot lock ref", ERROR_CONFLICT},
    {"failed to update ref", ERROR_CONFLICT},
    {"Authentication failed", ERROR_DENIED},
    {"could not read Username", ERROR_DENIED},
    {"could not read Password", ERROR_DENIED},
    {"Permission denied", ERROR_DENIED},
    {"returned error: 401", ERROR_DENIED},
    {"returned error: 403", ERROR_DENIED},
    {"returned error: 429", ERROR_UNREACHABLE},
    {"returned error: 5", ERROR_UNREACHABLE},
    {"Could not resolve host", ERROR_UNREACHABLE},
    {"Failed to connect", ERROR_UNREACHABLE},
    {"Connection refused", ERROR_UNREACHABLE},
    {"Connection reset", ERROR_UNREACHABLE},
    {"Connection closed", ERROR_UNREACHABLE},
    {"Empty reply", ERROR_UNREACHABLE},
    {"early EOF", ERROR_UNREACHABLE},
};

void repo_drop_hook_environment(struct strlist *environment)
{
    for (size_t i = 0; i < ARRAY_LEN(hook_variables); i++)
        strlist_add(environment, hook_variables[i]);
}

static void build_environment(const struct repo *repo, const struct git_call *call,
                              struct strlist *environment)
{
    repo_drop_hook_environment(environment);
    strlist_add(environment, "LC_ALL=C");
    strlist_add(environment, "GIT_TERMINAL_PROMPT=0");
    strlist_add(environment, "GIT_OPTIONAL_LOCKS=0");
    for (size_t i = 0; i < ARRAY_LEN(helper_tokens); i++)
        if (getenv(helper_tokens[i]))
            strlist_addf(environment, "%s=%s", helper_tokens[i], getenv(helper_tokens[i]));
    if (repo->overlay)
        strlist_addf(environment, "GIT_OBJECT_DIRECTORY=%s", scratch_path(repo->overlay));
    if (call->environment)
        strlist_add_all(environment, call->environment);
}

/* A git folder that is named is not checked for its owner, which container jobs depend on. */
static void build_arguments(const struct repo *repo, const struct git_call *call,
                            struct strlist *argv)
{
    strlist_add(argv, "git");
    strlist_addf(argv, "--git-dir=%s", repo->git_folder);
    if (call->work_tree || !repo->is_bare)
        strlist_addf(argv, "--work-tree=%s", call->work_tree ? call->work_tree : repo->top);
    for (size_t i = 0; i < ARRAY_LEN(fixed_settings); i++) {
        strlist_add(argv, "-c");
        strlist_add(argv, fixed_settings[i]);
    }
    for (const char *const *word = call->words; *word; word++)
        strlist_add(argv, *word);
    if (call->operands)
        strlist_add_all(argv, call->operands);
}

static const char *command_name(const char *const *words)
{
    while (text_equal(words[0], "-c"))
        words += 2;
    return words[0];
}

/* Warnings show only an error's message, so git's words go there. */
static int explain_failure(const struct git_call *call, struct error *err)
{
    AUTO_FREE char *output = xstrdup(err->output);
    AUTO_STRLIST said = {0};
    enum error_kind kind = ERROR_FAILED;

    if (err->kind == ERROR_INTERRUPTED)
        return -1;
    if (err->kind == ERROR_NOT_FOUND && !*output) {
        err->kind = ERROR_FAILED;
        return error_hint(err, "install git");
    }
    for (size_t i = 0; i < ARRAY_LEN(failure_kinds) && kind == ERROR_FAILED; i++)
        if (strcasestr(output, failure_kinds[i].words))
            kind = failure_kinds[i].kind;
    for (char *rest = output, *line; (line = strsep(&rest, "\r\n"));) {
        const char *bare = text_after(line, "fatal: ");

        if (*text_trim(line) && !text_starts_with(line, "hint:"))
            strlist_addf_once(&said, "%s", bare ? bare : text_trim(line));
    }
    if (said.count == 0)
        return error_wrap(err, "git %s", command_name(call->words));

    AUTO_FREE char *joined = strlist_join(&said, "; ");

    return error_set_kind(err, kind, "git %s: %s", command_name(call->words), joined);
}

int repo_run(struct repo *repo, const struct git_call *call, struct buffer *out, struct error *err)
{
    AUTO_STRLIST argv = {0};
    AUTO_STRLIST environment = {0};
    AUTO_BUFFER unwanted = {0};

    build_arguments(repo, call, &argv);
    build_environment(repo, call, &environment);

    struct process_spec spec = {.argv = (const char *const *)argv.items,
                                .folder = call->work_tree ? call->work_tree : repo->top,
                                .environment = &environment};
    int64_t timeout_ns = call->timeout_ns ? call->timeout_ns : DEFAULT_TIMEOUT_NS;

    if (process_run(&spec, timeout_ns, out ? out : &unwanted, err) < 0)
        return explain_failure(call, err);
    return 0;
}

int repo_run_lines(struct repo *repo, const struct git_call *call, struct strlist *lines,
                   struct error *err)
{
    AUTO_BUFFER out = {0};

    if (repo_run(repo, call, &out, err) < 0)
        return -1;

    const char *text = buffer_text(&out);
    const char *ends = strlen(text) < out.length ? "" : "\n";

    for (size_t at = 0; at < out.length;) {
        size_t length = strcspn(text + at, ends);

        strlist_take(lines, xstrndup(text + at, length));
        at += length + 1;
    }
    return 0;
}

int repo_run_id(struct repo *repo, const struct git_call *call, struct commit_id *id,
                struct error *err)
{
    AUTO_BUFFER out = {0};

    if (repo_run(repo, call, &out, err) < 0)
        return -1;
    if (!commit_id_parse(id, buffer_text(&out), strcspn(buffer_text(&out), "\n")))
        return error_set(err, "git %s gave no object id", command_name(call->words));
    return 0;
}
