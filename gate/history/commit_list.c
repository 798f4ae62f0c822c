#include "gate/history/commit_list.h"

#include <stdlib.h>
#include <string.h>

#include "gate/git/objects.h"
#include "util/intern.h"

static int read_subject(struct repo *repo, struct listed_commit *commit, struct arena *arena,
                        struct error *err)
{
    AUTO_BUFFER object = {0};

    if (repo_read_object(repo, "commit", &commit->id, &object, err) < 0)
        return -1;

    const char *gap = strstr(buffer_text(&object), "\n\n");
    const char *message = gap ? gap + 2 : "";

    commit->subject = arena_strndup(arena, message, strcspn(message, "\r\n"));
    return 0;
}

static void reverse(struct listed_commit *commits, size_t count)
{
    for (size_t i = 0; i < count / 2; i++) {
        struct listed_commit kept = commits[i];

        commits[i] = commits[count - 1 - i];
        commits[count - 1 - i] = kept;
    }
}

/* Follows first parents from `at`, for `count` commits and while they are `within`, if it is set.
 */
static int walk(struct commit_list *list, struct repo *repo, struct commit_id at, size_t count,
                const struct intern_table *within, struct error *err)
{
    size_t first = list->count;

    while (list->count - first < count &&
           (!within || intern_find_text(within, at.hex) != INTERN_ABSENT)) {
        struct listed_commit commit = {at};
        AUTO_STRLIST parents = {0};

        if (repo_parents(repo, &at, &parents, err) < 0)
            return -1;
        if (parents.count == 0)
            break;
        if (repo_resolve(repo, parents.items[0], &commit.parent, err) < 0 ||
            read_subject(repo, &commit, &list->arena, err) < 0)
            return error_wrap(err, "cannot read the history of %.*s", SHORT_ID_LENGTH, at.hex);
        *ARRAY_PUSH(list->items, list->count, list->capacity) = commit;
        at = commit.parent;
    }
    if (list->count > first)
        reverse(list->items + first, list->count - first);
    return 0;
}

int commit_list_add_last(struct commit_list *list, struct repo *repo, const char *revision,
                         size_t count, struct error *err)
{
    struct commit_id newest;

    if (repo_resolve(repo, revision, &newest, err) < 0)
        return -1;
    return walk(list, repo, newest, count, NULL, err);
}

static int add_between(struct commit_list *list, struct repo *repo, const char *from,
                       const char *to, struct error *err)
{
    struct commit_id oldest, newest, fork;
    struct intern_table within = {0};
    AUTO_STRLIST ids = {0};

    /* Looking for the merge base deepens a shallow clone, whose walk would otherwise end early. */
    if (repo_resolve(repo, from, &oldest, err) < 0 || repo_resolve(repo, to, &newest, err) < 0 ||
        repo_merge_base(repo, &oldest, &newest, &fork, err) < 0 ||
        repo_walk(repo, &oldest, &newest, 0, &ids, err) < 0)
        return -1;
    for (size_t i = 0; i < ids.count; i++)
        intern_add_text(&within, ids.items[i]);

    int status = walk(list, repo, newest, ids.count, &within, err);

    intern_release(&within);
    return status;
}

int commit_list_add_range(struct commit_list *list, struct repo *repo, const char *range,
                          struct error *err)
{
    const char *dots = strstr(range, "..");

    if (!dots)
        return commit_list_add_last(list, repo, range, 1, err);
    if (dots[2] == '.')
        return error_set(err, "'%s' has three dots; a range of commits is A..B", range);

    AUTO_FREE char *from = xstrndup(range, (size_t)(dots - range));

    return add_between(list, repo, *from ? from : "HEAD", dots[2] ? dots + 2 : "HEAD", err);
}

void commit_list_release(struct commit_list *list)
{
    free(list->items);
    arena_release(&list->arena);
    *list = (struct commit_list){0};
}
