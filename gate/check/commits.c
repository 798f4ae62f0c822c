/* Finds what is to be compared, and by whose rules. */
#include <stdlib.h>
#include <string.h>

#include "gate/check/state.h"
#include "gate/forge/forge.h"
#include "gate/git/path_pattern.h"
#include "util/file.h"
#include "util/input.h"
#include "util/text.h"

#define ACCEPT_TRAILER "Profduel-Accept"

const struct config *check_config(const struct check *check, enum side side)
{
    return check->sides[side].config ? check->sides[side].config
                                     : check->sides[SIDE_CANDIDATE].config;
}

char *check_repo_path(const struct check *check, const char *path)
{
    AUTO_FREE char *folder = path_folder(check->config_path ? check->config_path : ".");
    AUTO_FREE char *joined = path_join(folder, path);

    return path_normalize(joined);
}

/* Trees that are already built, or services that are already running. */
static bool side_is_supplied(const struct check *check, enum side side)
{
    return check->options->sides[side].built_folder || check->options->sides[side].url;
}

static char *locate_config(const struct check_options *options)
{
    const char *built = options->sides[SIDE_CANDIDATE].built_folder;
    char *path = options->config_path ? xstrdup(options->config_path) : config_find(".");

    return path || !built ? path : config_find(built);
}

static int open_repository(struct check *check, const char *config_path, struct error *err)
{
    AUTO_FREE char *given_folder = path_folder(config_path);
    AUTO_FREE char *folder = path_absolute(given_folder);
    int status = repo_open(&check->repo, check->options->is_of_history ? "." : folder, err);

    if (status == 0) {
        const char *inside = text_after(folder, repo_top(check->repo));

        if (inside && (*inside == '/' || !*inside))
            check->config_path = path_join(inside + (*inside == '/'), path_name(config_path));
        else if (!check->options->is_of_history)
            check->config_path = xstrdup(path_name(config_path));
        return 0;
    }
    if (err->kind == ERROR_NOT_FOUND)
        status = repo_open(&check->repo, ".", err);
    if (status == 0 || err->kind != ERROR_NOT_FOUND)
        return status;
    if (side_is_supplied(check, SIDE_BASELINE))
        return 0;
    return error_hint(err, "run it in the service's git repository, or name two built trees with "
                           "--base-dir and --candidate-dir");
}

static int resolve_named_base(struct check *check, const char *revision, struct error *err)
{
    struct commit_id *base = &check->sides[SIDE_BASELINE].commit;
    struct commit_id fork;
    struct error ignored;

    if (repo_resolve(check->repo, revision, base, err) < 0)
        return error_wrap(err, "cannot find the base");
    if (!check->options->is_of_history &&
        repo_merge_base(check->repo, base, &check->sides[SIDE_CANDIDATE].commit, &fork, &ignored) ==
            0 &&
        !text_equal(fork.hex, base->hex))
        strlist_addf(&check->warnings,
                     "the base '%s' has commits that the candidate lacks, and their effect counts "
                     "too; --base %.*s compares from where the two forked",
                     revision, SHORT_ID_LENGTH, fork.hex);
    return 0;
}

static int find_base(struct check *check, struct error *err)
{
    const struct commit_id *candidate = &check->sides[SIDE_CANDIDATE].commit;
    struct commit_id *base = &check->sides[SIDE_BASELINE].commit;

    if (check->options->sides[SIDE_BASELINE].revision)
        return resolve_named_base(check, check->options->sides[SIDE_BASELINE].revision, err);
    if (forge_find_base(check->repo, candidate, base, err) == 0)
        return 0;
    base->hex[0] = '\0';
    if (side_is_supplied(check, SIDE_BASELINE))
        return 0;
    error_wrap(err, "cannot tell which commit is the base");
    return err->hint[0] ? -1 : error_hint(err, "name it with --base REV");
}

static int find_commits(struct check *check, struct error *err)
{
    const char *named = check->options->sides[SIDE_CANDIDATE].revision;
    const struct commit_id *base = &check->sides[SIDE_BASELINE].commit;
    struct commit_id *candidate = &check->sides[SIDE_CANDIDATE].commit;

    if (repo_resolve(check->repo, named ? named : "HEAD", candidate, err) < 0)
        return error_wrap(err, "cannot find the candidate");
    if (find_base(check, err) < 0)
        return -1;
    if (!base->hex[0])
        return 0;
    if (change_load(&check->change, check->repo, base, named ? candidate : NULL, err) < 0)
        return error_wrap(err, "cannot list the changed lines");
    if (text_equal(base->hex, candidate->hex) && check->change->file_count == 0 &&
        !check->options->calibrate && !side_is_supplied(check, SIDE_BASELINE))
        strlist_add(&check->warnings,
                    "the base and the candidate are the same code; --base names another base");
    return repo_trailers(check->repo, base, candidate, ACCEPT_TRAILER, &check->accepts, err);
}

/* ERROR_NOT_FOUND if the side has no file at that path from the top of its tree. */
static int read_side_file(struct check *check, enum side side, const char *path,
                          struct buffer *text, struct error *err)
{
    const struct side_options *options = &check->options->sides[side];

    if (options->built_folder) {
        AUTO_FREE char *built = path_join(options->built_folder, path);

        if (file_exists(built))
            return file_read(built, text, err);
    }
    if (check->sides[side].commit.hex[0] && (side == SIDE_BASELINE || options->revision))
        return repo_read_file(check->repo, &check->sides[side].commit, path, text, err);
    return error_set_kind(err, ERROR_NOT_FOUND, "there is no '%s'", path);
}

static int read_side_config(struct check *check, enum side side, const char *local_path,
                            struct error *err)
{
    struct buffer *text = &check->sides[side].config_text;
    const char *name = path_name(local_path);
    /* Else renaming the file would leave the base without one, and let the change set its own
     * rules. */
    const char *const names[] = {name, config_other_name(name)};

    for (size_t i = 0; i < ARRAY_LEN(names) && names[i] && (check->config_path || !check->repo);
         i++) {
        AUTO_FREE char *path = check_repo_path(check, names[i]);

        if (read_side_file(check, side, path, text, err) == 0)
            return config_parse(&check->sides[side].config, local_path, buffer_text(text),
                                text->length, err);
        if (err->kind != ERROR_NOT_FOUND)
            return -1;
    }
    if (side == SIDE_BASELINE)
        return 0;
    if (file_read(local_path, text, err) < 0)
        return -1;
    return config_parse(&check->sides[side].config, local_path, buffer_text(text), text->length,
                        err);
}

static void list_ignored_keys(struct check *check, const struct option *table)
{
    const json_t *base = check->sides[SIDE_BASELINE].config->written;
    const json_t *candidate = check->sides[SIDE_CANDIDATE].config->written;

    for (const struct option *row = table; row->type; row++) {
        if (row->type == OPTION_GROUP) {
            list_ignored_keys(check, row->children);
            continue;
        }

        const json_t *before = json_object_get(base, row->name);
        const json_t *after = json_object_get(candidate, row->name);

        if (!row->per_commit && (before || after) && !json_equal(before, after))
            strlist_add(&check->ignored_settings, row->name);
    }
}

static int choose_policy(struct check *check, const char *local_path, struct error *err)
{
    bool wants_base = check->options->policy_source == POLICY_FROM_BASE;

    if (read_side_config(check, SIDE_CANDIDATE, local_path, err) < 0)
        return -1;
    if (read_side_config(check, SIDE_BASELINE, local_path, err) < 0 && wants_base) {
        error_wrap(err, "the base commit's config");
        return error_hint(
            err,
            "the rules come from the base; --policy-from candidate runs a change that mends them");
    }
    check->policy =
        &check->sides[wants_base && check->sides[SIDE_BASELINE].config ? SIDE_BASELINE
                                                                       : SIDE_CANDIDATE];
    if (check->policy == &check->sides[SIDE_BASELINE])
        list_ignored_keys(check, config_keys);
    else if (wants_base && check->config_path && check->sides[SIDE_BASELINE].commit.hex[0])
        strlist_addf(&check->warnings, "the base has no %s, so the candidate's own sets the rules",
                     check->config_path);
    policy_override(&check->policy->config->policy, &check->options->policy);
    return 0;
}

int check_find_sources(struct check *check, struct error *err)
{
    AUTO_FREE char *local_path = locate_config(check->options);

    if (!local_path) {
        error_set(err, "there is no " CONFIG_FILE_NAME " in this folder or above it");
        return error_hint(err, "'profduel init' writes one, and --config names one elsewhere");
    }
    /* A named candidate may have a config that the working tree lacks. */
    if (!check->options->sides[SIDE_CANDIDATE].revision && !file_exists(local_path))
        return error_errno(err, "cannot read '%s'", local_path);
    if (open_repository(check, local_path, err) < 0 ||
        (check->repo && find_commits(check, err) < 0))
        return -1;
    return choose_policy(check, local_path, err);
}

static bool change_has_path(const struct change *change, const char *pattern)
{
    AUTO_STRLIST paths = {0};

    for (size_t i = 0; i < change->file_count; i++) {
        strlist_add(&paths, change->files[i].path);
        if (change->files[i].old_path)
            strlist_add(&paths, change->files[i].old_path);
    }
    return path_pattern_matches_any(pattern, &paths);
}

static bool change_has_code(const struct change *change)
{
    for (size_t i = 0; i < change->file_count; i++)
        if (path_is_source(change->files[i].path))
            return true;
    return false;
}

/* A misspelt entry would let every change pass. One for files yet to come need not cost a run. */
static bool may_have_meant_change(struct check *check, const char *pattern, const char *written)
{
    if (path_pattern_matches_any(pattern, change_tracked_files(check->change)))
        return false;

    bool is_measured = !strchr(pattern, '*') || change_has_code(check->change);

    strlist_addf(&check->warnings, "'paths' names '%s', which matches no tracked file%s", written,
                 is_measured ? ", so this change is measured" : "");
    return is_measured;
}

bool check_is_out_of_scope(struct check *check)
{
    const struct strlist *paths = &check->policy->config->check.paths;

    if (!check->change || paths->count == 0 || check->options->calibrate)
        return false;
    /* The second is for a config that is a link. */
    if ((check->config_path && change_has_path(check->change, check->config_path)) ||
        !json_equal(check_config(check, SIDE_BASELINE)->written,
                    check_config(check, SIDE_CANDIDATE)->written))
        return false;
    for (size_t i = 0; i < paths->count; i++) {
        AUTO_FREE char *pattern = check_repo_path(check, paths->items[i]);

        if (change_has_path(check->change, pattern) ||
            may_have_meant_change(check, pattern, paths->items[i]))
            return false;
    }
    return true;
}

bool check_is_dirty(const struct check *check)
{
    struct change *uncommitted = NULL;
    struct error ignored;

    if (!check->repo || check->options->sides[SIDE_CANDIDATE].revision ||
        change_load(&uncommitted, check->repo, &check->sides[SIDE_CANDIDATE].commit, NULL,
                    &ignored) < 0)
        return false;

    bool is_dirty = uncommitted->file_count > 0;

    change_free(uncommitted);
    return is_dirty;
}
