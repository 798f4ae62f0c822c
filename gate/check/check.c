#include "gate/check/check.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "gate/check/recording_analysis.h"
#include "gate/check/state.h"
#include "gate/config/option_words.h"
#include "gate/forge/forge.h"
#include "gate/report/report.h"
#include "gate/result/result_json.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/log.h"
#include "util/secret.h"
#include "util/text.h"

static void warn_of_lfs_pointers(struct check *check, const struct strlist *roots)
{
    AUTO_FREE char *name = check->repo
                               ? repo_find_lfs_mismatch(check->repo, roots->items[SIDE_BASELINE],
                                                        roots->items[SIDE_CANDIDATE])
                               : NULL;

    if (!name)
        return;
    strlist_addf(&check->warnings,
                 "'%s' is a Git LFS pointer on one side and the real file on the other, so the two "
                 "may do different work; run 'git lfs pull' first",
                 name);
}

static int record_change(struct check *check, struct error *err)
{
    AUTO_FREE char *path = path_join(check->recording.folder, CHANGE_RECORD_FILE);
    AUTO_FREE char *inside = check_repo_path(check, ".");
    AUTO_STRLIST roots = {0};
    struct change_record record;

    for (int side = 0; side < SIDE_COUNT; side++) {
        const char *folder = check->sides[side].folder;
        size_t cut = text_ends_with(folder, inside) ? strlen(inside) + 1 : 0;

        strlist_take(&roots, xstrndup(folder, strlen(folder) - cut));
    }
    warn_of_lfs_pointers(check, &roots);
    change_record_from_git(&record, check->options->calibrate ? NULL : check->change, &roots);

    int status = change_record_save(&record, path, err);

    change_record_release(&record);
    return status;
}

static int start_recording(struct check *check, struct error *err)
{
    AUTO_FREE char *last = path_join(check->cache, "last");
    const struct buffer *rules = &check->policy->config_text;
    struct manifest *manifest = &check->recording.manifest;

    if (!check->options->out && recording_create(&check->recording, last, err) < 0)
        return -1;

    AUTO_FREE char *config_path = path_join(check->recording.folder, RECORDING_CONFIG);

    manifest->id =
        arena_printf(&manifest->arena, "%jx-%x", (uintmax_t)clock_wall_ns(), (unsigned)getpid());
    manifest->is_calibration = check->options->calibrate;
    manifest->service = config_service(check->policy->config);
    manifest->started = (double)time(NULL);
    strlist_add_all(&manifest->accepts, &check->accepts);
    options_to_words(policy_flags, &check->options->policy, &manifest->policy_flags);
    for (int side = 0; side < SIDE_COUNT; side++)
        if (check->sides[side].commit.hex[0])
            manifest->run.commits[side] = check->sides[side].commit.hex;
    manifest->run.is_dirty = check_is_dirty(check);
    manifest->run.config_path = check->config_path;
    return file_write(config_path, rules->data, rules->length, err);
}

static int record_rounds(struct check *check, struct error *err)
{
    if (check_is_out_of_scope(check)) {
        check->recording.manifest.skipped = "the change touches none of the configured paths";
        return 0;
    }
    if (!check->options->calibrate && check_fetch_production(check, err) < 0)
        return -1;
    if (check_find_trees(check, err) < 0 || record_change(check, err) < 0)
        return -1;
    return check_measure(check, err);
}

static int finish_recording(struct check *check, struct error *err)
{
    struct manifest *manifest = &check->recording.manifest;

    for (size_t i = 0; i < check->warnings.count; i++) {
        AUTO_BUFFER warning = {0};

        secret_add_redacted(&warning, check->warnings.items[i]);
        strlist_add(&manifest->warnings, buffer_text(&warning));
    }
    strlist_add_all(&manifest->run.ignored_settings, &check->ignored_settings);
    return recording_finish(&check->recording, err);
}

static int record_and_analyze(struct check *check, struct result *result, struct error *err)
{
    /* First of all, so that no failure leaves an earlier run's verdict there. */
    if (check->options->out && recording_create(&check->recording, check->options->out, err) < 0)
        return -1;
    if (scratch_new(&check->scratch, err) < 0 || check_find_sources(check, err) < 0 ||
        check_lock_cache(check, err) < 0 || start_recording(check, err) < 0)
        return -1;
    if (record_rounds(check, err) < 0 || finish_recording(check, err) < 0)
        return -1;
    if (!check->options->shard)
        return recordings_conclude(
            &(struct recordings){&check->recording, 1, &check->policy->config->policy},
            check->change, result, err);
    strlist_add_all(&result->warnings, &check->recording.manifest.warnings);
    return 0;
}

static void add_relative_path(struct strlist *words, const char *path)
{
    AUTO_FREE char *here = path_absolute(".");
    const char *inside = text_after(path, here);

    strlist_add(words, inside && *inside == '/' ? inside + 1 : path);
}

static const char *repeat_command(const struct check *check, struct arena *arena)
{
    const struct check_options *options = check->options;
    AUTO_STRLIST words = {0};

    if (!options->from)
        add_relative_path(&words, check->recording.folder);
    for (size_t i = 0; options->from && i < options->from->count; i++)
        add_relative_path(&words, options->from->items[i]);
    if (options->from && options->policy_source == POLICY_FROM_CANDIDATE) {
        strlist_add(&words, "--policy-from=candidate");
        if (options->config_path)
            strlist_addf(&words, "--config=%s", options->config_path);
    }
    options_to_words(policy_flags, &options->policy, &words);
    return words_to_command("profduel check --from", &words, arena);
}

json_t *check_result_to_json(const struct result *result)
{
    json_t *document = result_to_json(result);

    forge_describe(document);
    return document;
}

static int publish(struct check *check, struct result *result, struct error *err)
{
    const struct check_options *options = check->options;
    const char *folder = options->from ? options->out : check->recording.folder;
    struct error posting;

    result->command = "check";
    result->repeat = repeat_command(check, &result->arena);

    json_auto_t *document = check_result_to_json(result);

    if (folder && report_save(document, folder, err) < 0)
        return -1;
    check_unlock_cache(check);
    if (options->post && forge_post(document, &check->policy->config->forge, &posting) < 0)
        log_warn("the result was not posted: %s%s%s", posting.message, posting.hint[0] ? "; " : "",
                 posting.hint);
    return 0;
}

/* Otherwise an earlier commit's pass would stay on the pull request. */
static void post_error(const struct check *check, const struct error *cause)
{
    const struct config *config = check->policy ? check->policy->config : NULL;
    struct config *local = NULL;
    struct error ignored;

    if (!config && config_load(&local, check->options->config_path, &ignored) == 0)
        config = local;
    if (config)
        forge_post_error(config_service(config), &config->forge, cause);
    config_free(local);
}

static void check_release(struct check *check)
{
    for (int side = 0; side < SIDE_COUNT; side++) {
        config_free(check->sides[side].config);
        buffer_release(&check->sides[side].config_text);
        free(check->sides[side].folder);
    }
    recording_release(&check->recording);
    change_free(check->change);
    repo_free(check->repo);
    strlist_release(&check->accepts);
    strlist_release(&check->ignored_settings);
    strlist_release(&check->warnings);
    scratch_free(check->scratch);
    check_unlock_cache(check);
    free(check->cache);
    free(check->config_path);
}

int check_run(const struct check_options *options, struct result *result, struct error *err)
{
    struct check check = {.options = options, .cache_lock = -1};

    result_init(result);

    int status = options->from ? check_analyze_saved(&check, result, err)
                               : record_and_analyze(&check, result, err);

    for (int side = 0; side < SIDE_COUNT; side++)
        result->did_not_build[side] = check.sides[side].did_not_build;
    if (status == 0 && !options->shard)
        status = check_hold_to_release(&check, result, err);
    if (status < 0 && options->post && err->kind != ERROR_INTERRUPTED)
        post_error(&check, err);
    if (status == 0 && !options->shard)
        status = publish(&check, result, err);
    check_release(&check);
    return status;
}

int check_build_only(const struct check_options *options, struct error *err)
{
    struct check_options base_only = *options;
    struct check check = {.options = &base_only, .cache_lock = -1};

    if (!options->sides[SIDE_BASELINE].revision)
        base_only.sides[SIDE_BASELINE].revision = "HEAD";
    /* A candidate that is named as built is left alone. */
    base_only.sides[SIDE_CANDIDATE] = (struct side_options){.built_folder = "."};

    bool failed = scratch_new(&check.scratch, err) < 0 || check_find_sources(&check, err) < 0 ||
                  check_lock_cache(&check, err) < 0 || check_find_trees(&check, err) < 0 ||
                  check_build(&check, err) < 0;

    check_release(&check);
    return failed ? -1 : 0;
}
