#include "cli/command.h"
#include "cli/console.h"
#include "cli/history/commit_check_flags.h"
#include "cli/output.h"
#include "gate/bisect/bisect.h"
#include "gate/git/repo.h"
#include "profile/measure_type.h"
#include "util/clock.h"
#include "util/units.h"

struct bisect_flags {
    struct bisect_options bisect;
    enum output_format format;
};

#define FIELD(name) .offset = offsetof(struct bisect_flags, bisect.name)

static const struct option flags[] = {
    {.name = "good",
     .type = OPTION_TEXT,
     FIELD(good),
     .placeholder = "REV",
     .help = "A commit from before the rise",
     .example = "v2.4.0"},
    {.name = "bad",
     .type = OPTION_TEXT,
     FIELD(bad),
     .placeholder = "REV",
     .fallback = "HEAD",
     .help = "A commit that has the rise",
     .example = "v2.5.0"},
    {.name = "function",
     .type = OPTION_TEXT,
     FIELD(subject.function),
     .placeholder = "FUNCTION",
     .help = "Follow this function with its callees, instead of the range's largest regression",
     .example = "run_report"},
    {.name = "route",
     .type = OPTION_TEXT,
     FIELD(subject.route),
     .placeholder = "ROUTE",
     .help = "Follow this route",
     .example = "GET /items/{id}"},
    {.name = "type",
     .type = OPTION_TEXT,
     FIELD(subject.type),
     .placeholder = "TYPE",
     .help = "Follow this one of the config's measures",
     .example = "alloc"},
    {.type = OPTION_GROUP, FIELD(check), .children = commit_check_flags},
    {.name = "restart",
     .type = OPTION_FLAG,
     FIELD(restarts),
     .help = "Measure anew what an earlier run has measured"},
    {.type = OPTION_GROUP,
     .offset = offsetof(struct bisect_flags, format),
     .children = output_flags},
    {0},
};

static void print_commit(const json_t *commit, bool is_spread)
{
    json_t *untested = NULL;
    size_t index = 0;

    console_say("%s %s", json_get_text(commit, "commit"), json_get_text(commit, "subject"));
    if (is_spread)
        console_say("  It has about %s of the rise.",
                    units_percent(json_get_number(commit, "part")).text);
    json_array_foreach (json_object_get(commit, "untested"), index, untested)
        console_say("  It could also be %s, which cannot be measured.",
                    json_string_value(untested));
    console_say("  Confirmed against %.*s; see 'profduel report %s'.", SHORT_ID_LENGTH,
                json_get_text(commit, "against"), json_get_text(commit, "folder"));
}

static void print_text(const json_t *document)
{
    const char *function = json_get_text(document, "function");
    const char *route = json_get_text(document, "route");
    const char *type = json_get_text(document, "type");
    const char *measure = json_get_text(document, "measure");
    const char *noun = type ? measure_type_find(type, NULL)->words.noun : NULL;
    AUTO_FREE char *subject =
        xasprintf("%s%s%s of %s", route && measure ? measure : "", route && measure ? " " : "",
                  noun   ? noun
                  : type ? type
                         : "cost",
                  function ? function
                  : route  ? route
                           : "the service");
    bool is_spread = json_get_flag(document, "spread");
    json_t *commit = NULL;
    size_t index = 0;

    if (!json_get_flag(document, "rose"))
        console_say("The %s did not rise measurably between the two commits. The config's traffic "
                    "may lack what production does, or the --budget may be too short.",
                    subject);
    else if (!json_get_text(document, "commit"))
        console_say(
            is_spread
                ? "The rise in the %s is spread over many commits, and none stands out."
                : "The %s rose, but no commit's rise could be confirmed; try a longer --budget.",
            subject);
    else
        console_say(is_spread ? "The rise in the %s is spread over several commits:"
                              : "The first commit that raised the %s:",
                    subject);
    json_array_foreach (json_object_get(document, "commits"), index, commit)
        print_commit(commit, is_spread);
    if (json_get_text(document, "merge"))
        console_say("It came in with the merge %s.", json_get_text(document, "merge"));
}

static int run(struct invocation *call, struct error *err)
{
    const struct bisect_flags *given = call->options;
    json_auto_t *document = NULL;

    if (!given->bisect.good) {
        error_set(err, "'profduel bisect' needs --good");
        return error_hint(err, "name a commit from before the rise; 'profduel history' prints one");
    }
    interrupt_catch();
    if (bisect_run(&given->bisect, &document, err) < 0)
        return -1;
    console_end_progress();
    if (given->format == OUTPUT_JSON)
        output_print_json(json_incref(document));
    else
        print_text(document);
    if (!json_get_text(document, "commit") && !json_get_flag(document, "spread"))
        call->exit_code = EXIT_INCONCLUSIVE;
    return 0;
}

const struct command bisect_command = {
    .name = "bisect",
    .summary = "Find the commit that made a function, a route or the service more expensive",
    .description = "It builds and measures in private checkouts, steps over commits that do not "
                   "build, and resumes. It exits 3 if it can confirm no rise.",
    .example = "profduel bisect --good v2.4.0 --bad v2.5.0 --function run_report",
    .options = flags,
    .options_size = sizeof(struct bisect_flags),
    .run = run,
};
