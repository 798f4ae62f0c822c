#include "gate/history/commit_ranking.h"

#include <stdlib.h>
#include <string.h>

#include "gate/git/change.h"
#include "gate/git/function_range.h"
#include "gate/git/program.h"
#include "gate/history/edited_constant.h"
#include "gate/package/lock_file.h"
#include "util/clock.h"
#include "util/text.h"

enum { MOST_READ = 200, MOST_LISTED = 10 };

/* The nearest first. */
enum nearness {
    EDITS_FUNCTION,
    EDITS_CONSTANT,
    EDITS_CALLEE,
    EDITS_CALLER,
    EDITS_FILE,
    EDITS_PACKAGES,
    EDITS_CODE,
    EDITS_OTHER
};

static const char *const nearness_names[] = {"function", "constant", "callee", "caller",
                                             "file",     "packages", "code",   "other"};

struct ranked_commit {
    const char *id;
    enum nearness nearness;
    size_t distance;    /* among the callers or callees */
    const char *edited; /* a function's or constant's name, or NULL */
};

/* Folded stacks and the JVM's frames have no file, so the name alone must do for them. */
static bool edits_function(struct change *change, const struct change_file *file,
                           struct file_edits edits, const struct dataset_function *function)
{
    if (*function->file && !text_equal(change_resolve_path(change, function->file), file->path))
        return false;

    AUTO_FREE char *name = source_name_of(function->name);

    for (size_t i = 0; i < edits.function_count; i++)
        if (text_equal(edits.functions[i].name, name))
            return true;
    return false;
}

static void note_edit(struct ranked_commit *commit, enum nearness nearness, size_t distance,
                      const char *edited)
{
    if (nearness < commit->nearness ||
        (nearness == commit->nearness && distance < commit->distance))
        *commit = (struct ranked_commit){commit->id, nearness, distance, edited};
}

static void rank_file(struct ranked_commit *commit, struct change *change,
                      const struct change_file *file, const struct cause *cause,
                      struct arena *arena)
{
    const struct dataset_function *function = &cause->function;

    note_edit(commit, EDITS_CODE, 0, NULL);
    if (!function->name)
        return;

    struct file_edits edits = change_find_edits(change, file, arena);
    const char *constant = edited_constant_find(change, file, edits, function, arena);

    if (*function->file && text_equal(change_resolve_path(change, function->file), file->path))
        note_edit(commit, EDITS_FILE, !edits.has_declarations, NULL);
    if (edits_function(change, file, edits, function))
        note_edit(commit, EDITS_FUNCTION, 0, function->name);
    if (constant)
        note_edit(commit, EDITS_CONSTANT, 0, constant);
    for (size_t i = 0; i < cause->callee_count; i++)
        if (edits_function(change, file, edits, &cause->callees[i]))
            note_edit(commit, EDITS_CALLEE, i, cause->callees[i].name);
    for (size_t i = 0; i < cause->caller_count; i++)
        if (edits_function(change, file, edits, &cause->callers[i]))
            note_edit(commit, EDITS_CALLER, i, cause->callers[i].name);
}

/* A merge only repeats the edits of its branch, whose commits are in the range themselves. */
static int rank_commit(struct ranked_commit *commit, struct repo *repo, const struct cause *cause,
                       struct arena *arena, struct error *err)
{
    AUTO_STRLIST parents = {0};
    struct commit_id id;
    struct commit_id parent;
    struct change *change = NULL;

    commit_id_parse(&id, commit->id, strlen(commit->id));
    if (interrupt_check(err) < 0 || repo_parents(repo, &id, &parents, err) < 0)
        return -1;
    if (parents.count != 1)
        return 0;
    commit_id_parse(&parent, parents.items[0], strlen(parents.items[0]));
    if (change_load(&change, repo, &parent, &id, err) < 0)
        return -1;
    for (size_t i = 0; i < change->file_count; i++) {
        if (path_is_source(change->files[i].path))
            rank_file(commit, change, &change->files[i], cause, arena);
        else if (lock_file_ecosystem(change->files[i].path))
            note_edit(commit, EDITS_PACKAGES, 0, NULL);
    }
    change_free(change);
    return 0;
}

static int compare_nearest_first(const void *a, const void *b)
{
    const struct ranked_commit *first = a;
    const struct ranked_commit *second = b;

    if (first->nearness != second->nearness)
        return first->nearness < second->nearness ? -1 : 1;
    if (first->distance != second->distance)
        return first->distance < second->distance ? -1 : 1;
    return strcmp(first->id, second->id);
}

static int describe(json_t *ranked, struct repo *repo, const struct ranked_commit *commit,
                    struct error *err)
{
    struct git_call call = {
        GIT_WORDS("log", "-1", "--no-show-signature", "--format=%an%n%s", commit->id)};
    AUTO_STRLIST lines = {0};

    if (repo_run_lines(repo, &call, &lines, err) < 0)
        return -1;

    json_t *entry = json_pack("{ss}", "commit", commit->id);

    json_put_text(entry, "subject", lines.count > 1 ? lines.items[1] : "");
    json_put_text(entry, "author", lines.count > 0 ? lines.items[0] : "");
    json_put_text(entry, "edits", nearness_names[commit->nearness]);
    json_put_text(entry, "edited", commit->edited);
    json_array_append_new(ranked, entry);
    return 0;
}

int commits_rank(json_t *ranked, size_t *count, struct repo *repo, const char *good,
                 const char *bad, const struct cause *cause, struct error *err)
{
    AUTO_STRLIST ids = {0};
    struct commit_id base;
    struct commit_id head;

    if (repo_resolve_local(repo, good, &base, err) < 0 ||
        repo_resolve_local(repo, bad, &head, err) < 0 ||
        repo_walk(repo, &base, &head, 0, &ids, err) < 0)
        return -1;
    *count = ids.count;

    size_t read = MIN_OF(ids.count, MOST_READ);
    AUTO_FREE struct ranked_commit *commits = xcalloc(read, sizeof(*commits));
    struct arena arena = {0};
    int status = 0;

    for (size_t i = 0; i < read && status == 0; i++) {
        commits[i] = (struct ranked_commit){ids.items[i], EDITS_OTHER};
        status = rank_commit(&commits[i], repo, cause, &arena, err);
    }
    if (status == 0)
        qsort(commits, read, sizeof(*commits), compare_nearest_first);
    for (size_t i = 0; i < MIN_OF(read, MOST_LISTED) && status == 0; i++)
        status = describe(ranked, repo, &commits[i], err);
    arena_release(&arena);
    return status;
}
