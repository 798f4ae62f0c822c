#include <stdlib.h>

#include "cli/baseline/inventory.h"
#include "cli/console.h"
#include "util/clock.h"
#include "util/text.h"

struct prune_options {
    const char *commit;
    int64_t keep_days;
    struct strlist keep_tags;
    bool tagged_too;
    bool dry_run;
    struct store_flags store;
    enum output_format format;
};

static const struct option prune_rows[] = {
    {.name = "keep-days",
     .type = OPTION_COUNT,
     .offset = offsetof(struct prune_options, keep_days),
     .placeholder = "N",
     .fallback = "30",
     .help = "Keep profiles that were recorded in the last N days",
     .example = "90"},
    {.name = "keep-tags",
     .type = OPTION_LIST,
     .offset = offsetof(struct prune_options, keep_tags),
     .placeholder = "PATTERN",
     .help = "Only tags like this mark a release, whose profiles stay for good; without it, all do",
     .example = "v*"},
    {.name = "tagged-too",
     .type = OPTION_FLAG,
     .offset = offsetof(struct prune_options, tagged_too),
     .help = "Delete old profiles of releases too"},
    {.name = "commit",
     .type = OPTION_TEXT,
     .offset = offsetof(struct prune_options, commit),
     .placeholder = "REV",
     .help = "Look only at this commit; with --keep-days 0, that takes back a wrong put",
     .example = "4f2a91c"},
    {.name = "dry-run",
     .letter = 'n',
     .type = OPTION_FLAG,
     .offset = offsetof(struct prune_options, dry_run),
     .help = "Say what would be deleted, and delete nothing"},
    {.type = OPTION_GROUP,
     .offset = offsetof(struct prune_options, store),
     .children = store_flag_rows},
    {.type = OPTION_GROUP,
     .offset = offsetof(struct prune_options, format),
     .children = output_flags},
    {0},
};

struct pruning {
    const struct prune_options *options;
    const struct store_session *session;
    int64_t cutoff_ns;
    struct strlist protected_commits;
    size_t deleted;
    size_t kept;
    json_t *rows;
};

static bool is_release(const struct strlist *patterns, const char *tag)
{
    for (size_t i = 0; i < patterns->count; i++)
        if (text_matches(patterns->items[i], tag))
            return true;
    return patterns->count == 0;
}

static int find_releases(struct pruning *pruning, struct error *err)
{
    struct repo *repo = pruning->session->place.repo;
    const char *deployed = pruning->session->config->baseline.ref;
    AUTO_STRLIST names = {0};
    AUTO_STRLIST commits = {0};
    struct commit_id commit;

    if (!repo)
        error_set(err, "this folder is not in a git repository");
    if (!repo || repo_tags(repo, &names, &commits, err) < 0 ||
        (deployed && store_session_commit(pruning->session, deployed, &commit, err) < 0)) {
        error_wrap(err, "nothing was deleted, since releases cannot be told from other commits");
        return error_hint(err, "run it in a clone that can reach its remote, or add --tagged-too");
    }
    for (size_t i = 0; i < names.count; i++)
        if (is_release(&pruning->options->keep_tags, names.items[i]))
            strlist_add(&pruning->protected_commits, commits.items[i]);
    if (deployed)
        strlist_add(&pruning->protected_commits, commit.hex);
    return 0;
}

/* A put goes whole, once its newest file is old. Returns how many of its usable files stay. */
static size_t choose_old(const struct stored_list *list, int64_t cutoff_ns, struct strlist *names)
{
    struct intern_table recent = {0};
    size_t kept = 0;

    for (size_t i = 0; i < list->count; i++) {
        const struct stored_profile *each = &list->items[i];

        if (each->end_ns > cutoff_ns)
            intern_add_text(&recent, each->batch);
        if (intern_find_text(&recent, each->batch) == INTERN_ABSENT)
            strlist_add(names, each->name);
        else
            kept += !each->is_orphan;
    }
    intern_release(&recent);
    return kept;
}

static int prune_commit(struct pruning *pruning, const struct commit_entry *entry,
                        struct error *err)
{
    bool is_protected = strlist_has(&pruning->protected_commits, entry->commit);
    AUTO_STRLIST names = {0};

    pruning->kept += choose_old(&entry->profiles, is_protected ? 0 : pruning->cutoff_ns, &names);
    if (names.count == 0)
        return 0;
    if (!pruning->options->dry_run &&
        store_delete(pruning->session->store, entry->commit, &names, err) < 0)
        return -1;
    pruning->deleted += names.count;
    json_array_append_new(pruning->rows, json_pack("{ss sI}", "commit", entry->commit, "profiles",
                                                   (json_int_t)names.count));
    if (pruning->options->format == OUTPUT_TEXT)
        console_say("%s %zu of %zu profile%s of commit %.*s",
                    pruning->options->dry_run ? "Would delete" : "Deleted", names.count,
                    entry->profiles.count, text_plural(entry->profiles.count), SHORT_ID_LENGTH,
                    entry->commit);
    return 0;
}

static int prune(struct pruning *pruning, struct error *err)
{
    const struct prune_options *options = pruning->options;
    struct store *store = pruning->session->store;
    AUTO_INVENTORY inventory = {0};

    if (store_can_query(store)) {
        error_set(err, "the server behind '%s' decides how long profiles stay", store_label(store));
        return error_hint(err, "set its retention there");
    }
    if (inventory_load(&inventory, pruning->session, options->commit, err) < 0 ||
        store_check_complete(store, err) < 0 ||
        (!options->tagged_too && find_releases(pruning, err) < 0))
        return -1;
    for (size_t i = 0; i < inventory.count; i++)
        if (prune_commit(pruning, &inventory.items[i], err) < 0)
            return error_wrap(err, "stopped after %zu profile%s", pruning->deleted,
                              text_plural(pruning->deleted));
    if (pruning->deleted && !pruning->kept && !options->commit)
        console_warn("that leaves service '%s' without any baseline",
                     pruning->session->place.service);
    return 0;
}

static int run_prune(struct invocation *call, struct error *err)
{
    const struct prune_options *options = call->options;
    AUTO_STORE_SESSION session = {0};

    if (store_session_open(&session, &options->store, err) < 0)
        return -1;

    int64_t now_ns = clock_wall_ns();
    json_t *document = store_session_document(&session);
    struct pruning pruning = {
        .options = options,
        .session = &session,
        .cutoff_ns = now_ns - MIN_OF(options->keep_days, now_ns / NS_PER_DAY) * NS_PER_DAY,
        .rows = json_ensure_array(document, "deleted")};
    int status = prune(&pruning, err);

    json_put_flag(document, "dry_run", options->dry_run);
    json_put_number(document, "kept", (double)pruning.kept);
    if (status == 0 && options->format == OUTPUT_JSON)
        output_print_json(json_incref(document));
    else if (status == 0)
        console_say("%zu profile%s %s, %zu kept", pruning.deleted, text_plural(pruning.deleted),
                    options->dry_run ? "to delete" : "deleted", pruning.kept);
    json_decref(document);
    strlist_release(&pruning.protected_commits);
    return status;
}

const struct command baseline_prune_command = {
    .name = "prune",
    .summary = "Delete old profiles, except those of releases",
    .description = "A release is a commit with a tag, here or on the remote, or the one that "
                   "`baseline_ref` names.",
    .example = "profduel baseline prune --keep-days 30 --dry-run",
    .options = prune_rows,
    .options_size = sizeof(struct prune_options),
    .run = run_prune,
};
