#include "cli/command.h"
#include "cli/console.h"
#include "cli/report_print.h"
#include "gate/check/check.h"
#include "gate/config/config.h"
#include "util/clock.h"

static const char *const policy_sources[] = {"base", "candidate", NULL};

struct check_flags {
    struct check_options check;
    bool from;
    bool build_only;
    struct report_options report;
};

#define FIELD(name) .offset = offsetof(struct check_flags, check.name)

static const struct option flags[] = {
    {.name = "base",
     .type = OPTION_TEXT,
     FIELD(sides[SIDE_BASELINE].revision),
     .placeholder = "REV",
     .help = "The commit to compare against, in place of the CI event's base or the merge base "
             "with the default branch",
     .example = "v1.4.0"},
    {.name = "candidate",
     .type = OPTION_TEXT,
     FIELD(sides[SIDE_CANDIDATE].revision),
     .placeholder = "REV",
     .help = "The commit to judge, in place of the working tree",
     .example = "HEAD"},
    {.name = "config",
     .type = OPTION_TEXT,
     FIELD(config_path),
     .placeholder = "FILE",
     .help = "The config, in place of the nearest " CONFIG_FILE_NAME,
     .example = "api/.profduel.yml"},
    {.name = "budget",
     .type = OPTION_DURATION,
     FIELD(budget_ns),
     .placeholder = "TIME",
     .check = check_budget_text,
     .help = "Measuring time, builds aside, in place of the config's",
     .example = "30s"},
    {.name = "out",
     .letter = 'o',
     .type = OPTION_TEXT,
     FIELD(out),
     .placeholder = "DIR",
     .help = "Keep result.json, the reports and every profile here; otherwise the cache keeps the "
             "last run's",
     .example = "perf-report"},
    {.name = "post",
     .type = OPTION_FLAG,
     FIELD(post),
     .help = "Publish the result on the pull request"},
    {.name = "no-base-build",
     .type = OPTION_FLAG,
     FIELD(no_base_build),
     .help = "Test against the production baseline alone, which sees only large rises"},
    {.name = "base-dir",
     .type = OPTION_TEXT,
     FIELD(sides[SIDE_BASELINE].built_folder),
     .placeholder = "DIR",
     .help = "A tree of the base that is already built",
     .example = "../main"},
    {.name = "candidate-dir",
     .type = OPTION_TEXT,
     FIELD(sides[SIDE_CANDIDATE].built_folder),
     .placeholder = "DIR",
     .help = "A tree of the candidate that is already built",
     .example = "."},
    {.name = "base-url",
     .type = OPTION_TEXT,
     FIELD(sides[SIDE_BASELINE].url),
     .placeholder = "URL",
     .check = check_url_text,
     .help = "Where a base that is already running answers",
     .example = "http://127.0.0.1:8080"},
    {.name = "base-pid",
     .type = OPTION_LIST,
     FIELD(sides[SIDE_BASELINE].pids),
     .placeholder = "PID",
     .help = "Its process, sampled with its descendants; may be repeated",
     .example = "4242"},
    {.name = "candidate-url",
     .type = OPTION_TEXT,
     FIELD(sides[SIDE_CANDIDATE].url),
     .placeholder = "URL",
     .check = check_url_text,
     .help = "Where a candidate that is already running answers",
     .example = "http://127.0.0.1:8081"},
    {.name = "candidate-pid",
     .type = OPTION_LIST,
     FIELD(sides[SIDE_CANDIDATE].pids),
     .placeholder = "PID",
     .help = "Its process, sampled with its descendants; may be repeated",
     .example = "4243"},
    {.name = "cache",
     .type = OPTION_TEXT,
     FIELD(cache),
     .placeholder = "DIR",
     .help = "Where the base's checkout and build are kept, in place of $PROFDUEL_CACHE or the git "
             "folder",
     .example = "/var/cache/profduel"},
    {.name = "policy-from",
     .type = OPTION_CHOICE,
     FIELD(policy_source),
     .placeholder = "SIDE",
     .choices = policy_sources,
     .fallback = "base",
     .help = "Whose config sets the rules and the traffic",
     .example = "candidate"},
    {.name = "counts-first",
     .type = OPTION_FLAG,
     FIELD(counts_first),
     .help =
         "Where Valgrind can do it quickly, count instructions first, and stop if they regress"},
    {.name = "calibrate",
     .type = OPTION_FLAG,
     FIELD(calibrate),
     .help = "Run the base against itself, and report this machine's noise and what each budget "
             "would detect"},
    {.name = "shard",
     .type = OPTION_FLAG,
     FIELD(shard),
     .help = "Only record rounds into --out, for a later --from"},
    {.name = "build-only",
     .type = OPTION_FLAG,
     .offset = offsetof(struct check_flags, build_only),
     .help = "Measure nothing: build HEAD, or --base, into the cache as the base of later checks"},
    {.name = "from",
     .type = OPTION_FLAG,
     .offset = offsetof(struct check_flags, from),
     .help = "Run nothing: merge and judge the saved --out folders that follow"},
    {.type = OPTION_GROUP, FIELD(policy), .children = policy_flags},
    {.type = OPTION_GROUP,
     .offset = offsetof(struct check_flags, report),
     .children = report_flags},
    {0},
};

static int check_combination(const struct check_options *options, const struct strlist *folders,
                             struct error *err)
{
    const struct side_options *base = &options->sides[SIDE_BASELINE];
    const struct {
        bool applies;
        const char *problem;
    } rules[] = {
        {options->from && folders->count == 0, "--from needs the folders that --out wrote"},
        {!options->from && folders->count > 0,
         "check takes folders only after --from; name commits with --base and --candidate"},
        {options->from && (options->shard || options->calibrate),
         "--from runs nothing, so it goes with neither --shard nor --calibrate"},
        {options->shard && !options->out, "--shard needs --out, the folder to record into"},
        {options->post && (options->shard || options->calibrate),
         "--shard and --calibrate give no verdict on a change for --post to publish"},
        {options->no_base_build && (options->calibrate || base->built_folder || base->url),
         "--no-base-build runs no base, so it goes with none of --calibrate, --base-dir and "
         "--base-url"},
    };

    for (size_t i = 0; i < ARRAY_LEN(rules); i++)
        if (rules[i].applies)
            return error_set(err, "%s", rules[i].problem);
    return 0;
}

static int run_check(struct invocation *call, struct error *err)
{
    struct check_flags *given = call->options;
    struct check_options *options = &given->check;
    AUTO_RESULT result = {0};

    options->from = given->from ? &call->operands.words : NULL;
    if (check_combination(options, &call->operands.words, err) < 0)
        return -1;
    if (given->build_only && (options->from || options->post || options->shard ||
                              options->calibrate || options->no_base_build))
        return error_set(err, "--build-only measures nothing, so it goes with none of --from, "
                              "--post, --shard, --calibrate and --no-base-build");
    interrupt_catch();
    if (given->build_only)
        return check_build_only(options, err);
    if (check_run(options, &result, err) < 0)
        return -1;
    if (options->shard) {
        console_warn_all(&result.warnings);
        console_note("Recorded into %s; 'profduel check --from' judges it", options->out);
        return 0;
    }

    json_auto_t *document = check_result_to_json(&result);

    call->exit_code = result.calibration ? EXIT_PASS : result.exit_code;
    return report_print(document, &given->report, err);
}

const struct command check_command = {
    .name = "check",
    .operands = "[--from DIR...]",
    .most_operands = ANY_NUMBER_OF_OPERANDS,
    .summary = "Build the base and the candidate, replay traffic to both, and judge the change",
    .description =
        "The candidate is the working tree unless it is named. Only the keys that build and start "
        "a commit come from that commit; the rules and the traffic come from the base.",
    .example = "profduel check --budget 30s --out perf-report",
    .options = flags,
    .options_size = sizeof(struct check_flags),
    .run = run_check,
};
