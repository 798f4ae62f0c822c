#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/console.h"
#include "cli/report_print.h"
#include "gate/analysis/verdict.h"
#include "gate/check/hearing.h"
#include "gate/check/job.h"
#include "gate/forge/forge.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/secret.h"
#include "util/text.h"

static const char *const policy_sources[] = {"base", "candidate", NULL};

struct check_flags {
    struct check_options check;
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
    {.name = "calibrate",
     .type = OPTION_FLAG,
     FIELD(calibrate),
     .help = "Run the base against itself, and report this machine's noise and what each budget "
             "would detect"},
    {.name = "shard",
     .type = OPTION_FLAG,
     FIELD(shard),
     .help = "Only record rounds into --out, for a later --from"},
    {.name = "from",
     .type = OPTION_FLAG,
     FIELD(from),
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

static int record_change(struct job *job, struct error *err)
{
    AUTO_FREE char *path = path_join(job->recording.folder, CHANGE_RECORD_FILE);
    AUTO_FREE char *inside = job_repo_path(job, ".");
    AUTO_STRLIST roots = {0};
    struct change_record record;

    for (int side = 0; side < SIDE_COUNT; side++) {
        const char *folder = job->sides[side].folder;
        size_t cut = text_ends_with(folder, inside) ? strlen(inside) + 1 : 0;

        strlist_take(&roots, xstrndup(folder, strlen(folder) - cut));
    }
    change_record_from_git(&record, job->options->calibrate ? NULL : job->change, &roots);

    int status = change_record_save(&record, path, err);

    change_record_release(&record);
    return status;
}

static int start_recording(struct job *job, struct error *err)
{
    AUTO_FREE char *last = path_join(job->cache, "last");
    const struct buffer *rules = &job->policy->config_text;

    if (!job->options->out && recording_create(&job->recording, last, err) < 0)
        return -1;

    AUTO_FREE char *config_path = path_join(job->recording.folder, RECORDING_CONFIG);
    AUTO_FREE char *id = xasprintf("%jx-%x", (uintmax_t)clock_wall_ns(), (unsigned)getpid());
    json_t *manifest = job->recording.manifest;
    json_t *run = json_ensure_object(manifest, "run");

    json_put_text(manifest, "id", id);
    json_put_flag(manifest, "calibration", job->options->calibrate);
    json_put_text(manifest, "service", config_service(job->policy->config));
    json_put_number(manifest, "started", (double)time(NULL));
    json_object_set_new(manifest, "accepts", json_from_strlist(&job->accepts));
    for (int side = 0; side < SIDE_COUNT; side++)
        json_put_text(run, side_names[side],
                      job->sides[side].commit.hex[0] ? job->sides[side].commit.hex : NULL);
    json_put_flag(run, "dirty", job_is_dirty(job));
    json_put_text(run, "config_path", job->config_path);
    return file_write(config_path, rules->data, rules->length, err);
}

static int record_rounds(struct job *job, struct error *err)
{
    if (job_is_out_of_scope(job)) {
        json_put_text(job->recording.manifest, "design", design_names[DESIGN_PAIRED]);
        json_put_text(job->recording.manifest, "skipped",
                      "the change touches none of the configured paths");
        return 0;
    }
    if (!job->options->calibrate && job_fetch_production(job, err) < 0)
        return -1;
    return job_check_out(job, err) < 0 || record_change(job, err) < 0 ? -1 : job_measure(job, err);
}

static int finish_recording(struct job *job, struct error *err)
{
    json_t *manifest = job->recording.manifest;

    for (size_t i = 0; i < job->warnings.count; i++) {
        AUTO_BUFFER warning = {0};

        secret_add_redacted(&warning, job->warnings.items[i]);
        json_array_append_new(json_ensure_array(manifest, "warnings"),
                              json_from_text(buffer_text(&warning)));
    }
    json_object_set_new(json_ensure_object(manifest, "run"), "ignored_settings",
                        json_from_strlist(&job->ignored_settings));
    return recording_finish(&job->recording, err);
}

/* A shard leaves `*result` alone. */
static int run_job(struct job *job, json_t **result, struct error *err)
{
    /* First of all, so that no failure leaves an earlier run's verdict there. */
    if (job->options->out && recording_create(&job->recording, job->options->out, err) < 0)
        return -1;
    if (scratch_new(&job->scratch, err) < 0 || job_find_sources(job, err) < 0 ||
        job_lock_cache(job, err) < 0 || start_recording(job, err) < 0)
        return -1;
    if (record_rounds(job, err) < 0 || finish_recording(job, err) < 0)
        return -1;
    if (!job->options->shard)
        return hearing_conclude(
            &(struct hearing){&job->recording, 1, &job->policy->config->policy, job->change},
            result, err);
    console_warn_all(&job->warnings);
    console_note("Recorded into %s; 'profduel check --from' judges it", job->recording.folder);
    return 0;
}

static void add_repeat_command(json_t *result, const struct strlist *folders)
{
    AUTO_BUFFER command = {0};
    AUTO_FREE char *here = path_absolute(".");

    buffer_add_text(&command, "profduel check --from");
    for (size_t i = 0; i < folders->count; i++) {
        const char *inside = text_after(folders->items[i], here);

        buffer_add_char(&command, ' ');
        text_add_shell_word(&command, inside && *inside == '/' ? inside + 1 : folders->items[i]);
    }
    json_put_text(result, "repeat", buffer_text(&command));
}

static int deliver(struct job *job, struct invocation *call, json_t *result, struct error *err)
{
    const struct check_options *options = job->options;
    const struct config *config = job->policy->config;
    const char *folder = options->from ? options->out : job->recording.folder;
    struct error posting;

    json_put_text(result, "command", "check");
    json_put_text(result, "version", PACKAGE_VERSION);
    if (!options->from)
        strlist_add(&call->operands.words, folder);
    add_repeat_command(result, &call->operands.words);
    forge_describe(result);
    call->exit_code = verdict_exit_code(result, &config->policy);
    if (json_object_get(result, "calibration"))
        call->exit_code = EXIT_PASS;
    console_end_progress();
    if (folder && report_save(result, folder, err) < 0)
        return -1;
    job_unlock_cache(job);
    /* Before printing, so that a closed stdout cannot leave the pull request without its verdict.
     */
    if (options->post && forge_post(result, &config->forge, &posting) < 0)
        console_warn("the result was not posted: %s%s%s", posting.message,
                     posting.hint[0] ? "; " : "", posting.hint);
    return report_print(result, &((const struct check_flags *)call->options)->report, err);
}

static void job_release(struct job *job)
{
    for (int side = 0; side < SIDE_COUNT; side++) {
        config_free(job->sides[side].config);
        buffer_release(&job->sides[side].config_text);
        free(job->sides[side].folder);
    }
    recording_release(&job->recording);
    change_free(job->change);
    repo_free(job->repo);
    strlist_release(&job->accepts);
    strlist_release(&job->ignored_settings);
    strlist_release(&job->warnings);
    scratch_free(job->scratch);
    job_unlock_cache(job);
    free(job->cache);
    free(job->config_path);
}

/* Else an earlier commit's pass would stay on the pull request. */
static void post_error(const struct job *job, const struct error *cause)
{
    const struct config *config = job->policy ? job->policy->config : NULL;
    struct config *local = NULL;
    struct error ignored;

    if (!config && config_load(&local, job->options->config_path, &ignored) == 0)
        config = local;
    if (config)
        forge_post_error(config_service(config), &config->forge, cause);
    config_free(local);
}

static int run_check(struct invocation *call, struct error *err)
{
    const struct check_options *options = call->options;
    struct job job = {.options = options, .cache_lock = -1};
    json_t *result = NULL;

    if (check_combination(options, &call->operands.words, err) < 0)
        return -1;
    interrupt_catch();

    int status = options->from ? job_merge(&job, &call->operands.words, &result, err)
                               : run_job(&job, &result, err);

    if (status < 0 && options->post && err->kind != ERROR_INTERRUPTED)
        post_error(&job, err);
    if (status == 0 && result)
        status = deliver(&job, call, result, err);
    json_decref(result);
    job_release(&job);
    return status;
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
