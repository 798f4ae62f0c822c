#include "cli/mcp/tools.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/mcp/project_path.h"
#include "gate/report/report.h"
#include "util/file.h"
#include "util/text.h"

#define COMMIT_PREFIX "commit:"
#define PROFILE_HELP                                                                               \
    "a profile file or folder in the project, or commit:REV for the production profiles that are " \
    "stored for that commit or its nearest ancestor (commit:HEAD is the latest)"

enum parameter_kind { PARAMETER_TEXT, PARAMETER_COUNT, PARAMETER_PROFILE, PARAMETER_RESULT };

/* Text and counts become the flag of that name, with "-" for "_". The others become operands. */
struct parameter {
    const char *name;
    enum parameter_kind kind;
    const char *description;
};

struct tool {
    const char *name;
    const char *description;
    const char *const *words;
    const struct parameter *parameters; /* ends in a zeroed row */
    enum { READS_FILES, READS_STORE, READS_HISTORY, RUNS_CODE } access;
};

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define PARAMETERS(...) ((const struct parameter[]){__VA_ARGS__, {0}})
#define AS_JSON "--format=json"
#define AS_MARKDOWN "--format=markdown", "--size-limit=12kB"
#define TYPE_PARAMETER                                                                             \
    {                                                                                              \
        "type", PARAMETER_TEXT, "cpu (the usual), alloc, heap, or waiting for time spent blocked"  \
    }

static const struct tool tools[] = {
    {"history",
     "Which functions got more or less expensive in production, and with which deploy. Gives steps "
     "and slow drift, each with its size (0.3 is +30%), its cost in cores and the likeliest "
     "commits. For \"what got worse since last week?\", set new_within to 7d and read the changes "
     "that are marked new.",
     WORDS("history", AS_JSON),
     PARAMETERS(
         {"new_within", PARAMETER_TEXT, "Mark only this recent regressions as new, as in 7d"},
         {"since", PARAMETER_TEXT,
          "How far back to read, as in 60d. It must reach well before a change."},
         TYPE_PARAMETER),
     READS_HISTORY},
    {"baselines", "List the deployed commits that have production profiles, newest first.",
     WORDS("baseline", "list", AS_JSON),
     PARAMETERS({"commit", PARAMETER_TEXT, "Only this revision"}), READS_STORE},
    {"result",
     "Explain a check that has run: its verdict, the functions that it blames, their call paths, "
     "and the edited lines with their cost. Use it for \"why did this check fail?\".",
     WORDS("report", AS_MARKDOWN),
     PARAMETERS({"path", PARAMETER_RESULT,
                 "A result.json in the project, or its folder. Without it, the last local check."}),
     READS_FILES},
    {"top",
     "The costliest functions of a profile, with their own cost (self) and their cost with all "
     "that they call (total).",
     WORDS("top", AS_JSON),
     PARAMETERS({"profile", PARAMETER_PROFILE, PROFILE_HELP}, TYPE_PARAMETER,
                {"sort", PARAMETER_TEXT, "self or total"},
                {"focus", PARAMETER_TEXT, "Keep only stacks with such a function; * is a wildcard"},
                {"where", PARAMETER_TEXT, "Keep only samples with this LABEL=VALUE"},
                {"by", PARAMETER_TEXT, "Also give the cost for each value of this label"},
                {"limit", PARAMETER_COUNT, "How many functions; 20 unless given"}),
     READS_FILES},
    {"peek",
     "A function's callers, callees, cost by source line and costliest call paths. For \"which "
     "paths wait over 10 ms on the database?\", set type to waiting, function to a pattern for the "
     "driver, such as *pgx*, and over to 10ms.",
     WORDS("peek", AS_JSON),
     PARAMETERS({"profile", PARAMETER_PROFILE, PROFILE_HELP},
                {"function", PARAMETER_TEXT,
                 "Its name; * is a wildcard. Without it, the paths of the whole profile."},
                TYPE_PARAMETER,
                {"over", PARAMETER_TEXT,
                 "Only paths that take longer than this, as in 10ms: for each request if the "
                 "profile counts requests, else in all"},
                {"limit", PARAMETER_COUNT, "How many rows in each list; 10 unless given"}),
     READS_FILES},
    {"diff",
     "Compare two sets of profiles statistically: which functions rose, fell or only moved. A "
     "verdict needs several profiles on each side.",
     WORDS("compare", AS_MARKDOWN),
     PARAMETERS({"baseline", PARAMETER_PROFILE, "The older side: " PROFILE_HELP},
                {"candidate", PARAMETER_PROFILE, "The newer side, given likewise"}, TYPE_PARAMETER),
     READS_FILES},
    {"check",
     "Build and run the working tree, uncommitted edits included, beside its base commit, and say "
     "what got more expensive. Use it for \"did my fix work?\". It runs the project's code, takes "
     "from seconds to minutes, reports its progress and can be cancelled.",
     WORDS("check", AS_MARKDOWN),
     PARAMETERS(
         {"base", PARAMETER_TEXT, "The revision to compare with, in place of the fork point"},
         {"candidate", PARAMETER_TEXT, "A revision, in place of the working tree"},
         {"budget", PARAMETER_TEXT, "The longest time to measure, as in 60s"}),
     RUNS_CODE},
};

static json_t *describe(const struct tool *tool)
{
    json_t *schema = json_pack("{ss s{} s[] sb}", "type", "object", "properties", "required",
                               "additionalProperties", false);

    for (const struct parameter *each = tool->parameters; each->name; each++) {
        json_object_set_new(json_object_get(schema, "properties"), each->name,
                            json_pack("{ss ss}", "type",
                                      each->kind == PARAMETER_COUNT ? "integer" : "string",
                                      "description", each->description));
        if (each->kind == PARAMETER_PROFILE)
            json_array_append_new(json_object_get(schema, "required"), json_string(each->name));
    }
    return json_pack("{ss ss so s{sb}}", "name", tool->name, "description", tool->description,
                     "inputSchema", schema, "annotations", "readOnlyHint",
                     tool->access != RUNS_CODE);
}

json_t *tools_describe(const struct tool_context *context)
{
    json_t *list = json_array();

    for (size_t i = 0; i < ARRAY_LEN(tools); i++)
        if (tools[i].access != RUNS_CODE || context->may_run)
            json_array_append_new(list, describe(&tools[i]));
    return list;
}

static int add_fetch(struct tool_plan *plan, const struct tool_context *context,
                     const char *revision, const char *type, struct strlist *command,
                     struct error *err)
{
    if (!plan->scratch && scratch_new(&plan->scratch, err) < 0)
        return -1;

    AUTO_FREE char *folder = xasprintf("%s/%zu", scratch_path(plan->scratch), plan->step_count);
    struct strlist *fetch = &plan->steps[plan->step_count++];

    strlist_add(fetch, "baseline");
    strlist_add(fetch, "get");
    strlist_addf(fetch, "--commit=%s", revision);
    strlist_addf(fetch, "--type=%s", type ? type : "cpu");
    strlist_addf(fetch, "--out=%s", folder);
    strlist_add_all(fetch, &context->store_words);
    strlist_add(command, folder);
    return 0;
}

/* The cache has a folder for each service's checks. */
static int add_last_result(struct strlist *command, const char *cache, struct error *err)
{
    AUTO_STRLIST services = {0};
    AUTO_FREE char *newest = NULL;
    time_t newest_time = 0;

    if (cache && folder_exists(cache) && folder_list(cache, &services, err) < 0)
        return -1;
    for (size_t i = 0; i < services.count; i++) {
        AUTO_FREE char *path = path_join(services.items[i], "last/" RESULT_FILE_NAME);
        struct stat status;

        if (stat(path, &status) == 0 && status.st_mtime >= newest_time) {
            free(newest);
            newest = xstrdup(path);
            newest_time = status.st_mtime;
        }
    }
    if (!newest)
        return error_set(err, "no check has finished here; give the 'path' of a result");
    strlist_add(command, newest);
    return 0;
}

static int add_argument(struct tool_plan *plan, const struct tool_context *context,
                        const struct parameter *parameter, const json_t *arguments,
                        struct strlist *command, struct error *err)
{
    const json_t *value = json_object_get(arguments, parameter->name);
    const char *text = json_string_value(value);
    bool is_count = parameter->kind == PARAMETER_COUNT;

    if (!value || json_is_null(value)) {
        if (parameter->kind == PARAMETER_RESULT)
            return add_last_result(command, context->cache, err);
        if (parameter->kind == PARAMETER_PROFILE)
            return error_set(err, "the argument '%s' is missing", parameter->name);
        return 0;
    }
    if (is_count ? !json_is_integer(value) : !text)
        return error_set(err, "'%s' must be %s", parameter->name,
                         is_count ? "a whole number" : "a string");
    if (parameter->kind == PARAMETER_PROFILE && text_starts_with(text, COMMIT_PREFIX))
        return add_fetch(plan, context, text_after(text, COMMIT_PREFIX),
                         json_get_text(arguments, "type"), command, err);
    if (parameter->kind == PARAMETER_PROFILE || parameter->kind == PARAMETER_RESULT)
        return project_path_add(command, context->project, text, err);

    AUTO_FREE char *flag = xstrdup(parameter->name);

    for (char *at = flag; (at = strchr(at, '_'));)
        *at = '-';
    /* As one word, so that no value can be taken for another flag. */
    if (is_count)
        strlist_addf(command, "--%s=%lld", flag, (long long)json_integer_value(value));
    else
        strlist_addf(command, "--%s=%s", flag, text);
    return 0;
}

static int check_names(const struct tool *tool, const json_t *arguments, struct error *err)
{
    AUTO_STRLIST known = {0};
    const char *name = NULL;
    json_t *value = NULL;

    if (arguments && !json_is_object(arguments))
        return error_set(err, "the arguments must be an object");
    for (const struct parameter *each = tool->parameters; each->name; each++)
        strlist_add(&known, each->name);

    AUTO_FREE char *joined = strlist_join(&known, ", ");

    json_object_foreach ((json_t *)arguments, name, value)
        if (!strlist_has(&known, name))
            return error_set(err, "'%s' has no argument '%s'; it has %s", tool->name, name, joined);
    return 0;
}

int tool_plan_make(struct tool_plan *plan, const struct tool_context *context, const char *name,
                   const json_t *arguments, struct error *err)
{
    const struct tool *tool = tools;
    AUTO_STRLIST command = {0};

    while (!text_equal(tool->name, name))
        if (++tool == tools + ARRAY_LEN(tools))
            return error_set_kind(err, ERROR_NOT_FOUND, "there is no tool '%s'", name ? name : "");
    if (tool->access == RUNS_CODE && !context->may_run) {
        error_set(err, "'%s' runs the project's code, which this server may not do", name);
        return error_hint(err, "the user can allow it with 'profduel mcp --allow-run'");
    }
    if (check_names(tool, arguments, err) < 0)
        return -1;
    for (const char *const *word = tool->words; *word; word++)
        strlist_add(&command, *word);
    plan->gives_json = strlist_has(&command, AS_JSON);
    plan->runs_code = tool->access == RUNS_CODE;
    if (tool->access == READS_STORE || tool->access == READS_HISTORY)
        strlist_add_all(&command, &context->store_words);
    if (tool->access == READS_HISTORY)
        strlist_add_all(&command, &context->history_words);
    if (tool->access == RUNS_CODE && context->config)
        strlist_addf(&command, "--config=%s", context->config);
    for (const struct parameter *each = tool->parameters; each->name; each++)
        if (add_argument(plan, context, each, arguments, &command, err) < 0)
            return -1;
    strlist_add_all(&plan->steps[plan->step_count++], &command);
    return 0;
}

void tool_plan_release(struct tool_plan *plan)
{
    for (size_t i = 0; i < plan->step_count; i++)
        strlist_release(&plan->steps[i]);
    scratch_free(plan->scratch);
    *plan = (struct tool_plan){0};
}
