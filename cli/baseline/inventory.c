#include "cli/baseline/inventory.h"

#include <stdlib.h>
#include <string.h>

#include "util/clock.h"

static int compare_newest_first(const void *a, const void *b)
{
    const struct commit_entry *first = a;
    const struct commit_entry *second = b;
    int64_t first_ns = first->profiles.items[0].end_ns;
    int64_t second_ns = second->profiles.items[0].end_ns;

    if (first_ns != second_ns)
        return first_ns < second_ns ? 1 : -1;
    return strcmp(first->commit, second->commit);
}

static int choose_commits(const struct store_session *session, const char *revision,
                          struct strlist *commits, struct error *err)
{
    struct commit_id commit;

    if (!revision)
        return store_list_commits(session->store, commits, err);
    if (store_session_commit(session, revision, &commit, err) < 0)
        return -1;
    strlist_add(commits, commit.hex);
    return 0;
}

int inventory_load(struct inventory *inventory, const struct store_session *session,
                   const char *revision, struct error *err)
{
    AUTO_STRLIST commits = {0};

    if (choose_commits(session, revision, &commits, err) < 0 ||
        store_prefetch(session->store, &commits, err) < 0)
        return -1;
    inventory->items = xcalloc(commits.count, sizeof(*inventory->items));
    for (size_t i = 0; i < commits.count; i++) {
        AUTO_STORED_LIST profiles = {0};

        if (interrupt_check(err) < 0 ||
            store_list(session->store, commits.items[i], NULL, &profiles, err) < 0)
            return -1;
        if (profiles.count) {
            inventory->items[inventory->count++] =
                (struct commit_entry){xstrdup(commits.items[i]), profiles};
            profiles = (struct stored_list){0};
        }
    }
    qsort(inventory->items, inventory->count, sizeof(*inventory->items), compare_newest_first);
    return 0;
}

void inventory_release(struct inventory *inventory)
{
    for (size_t i = 0; i < inventory->count; i++) {
        free(inventory->items[i].commit);
        stored_list_release(&inventory->items[i].profiles);
    }
    free(inventory->items);
    *inventory = (struct inventory){0};
}
