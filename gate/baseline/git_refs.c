#include "gate/baseline/git_refs.h"

#include <stdlib.h>
#include <unistd.h>

#include "gate/git/program.h"
#include "util/clock.h"
#include "util/random.h"
#include "util/text.h"

#define SHORTEST_PAUSE_NS (20 * NS_PER_MS)
#define LONGEST_PAUSE_NS (10 * NS_PER_SECOND)
/* Each lost race means that another writer got through, so the first bound can be generous. */
enum { MOST_LOST_RACES = 200, MOST_STALLS = 6, MOST_PAUSE_GROWTH = 12, REFS_PER_FETCH = 200 };

int git_refs_refresh(struct git_refs *git_refs, struct error *err)
{
    AUTO_FREE char *pattern = xasprintf("%s*", git_refs->prefix);

    named_ids_release(&git_refs->refs);
    if (git_refs->remote)
        return remote_list_refs(git_refs->repo, git_refs->remote, GIT_WORDS(pattern),
                                &git_refs->refs, err);
    return repo_list_refs(git_refs->repo, git_refs->prefix, &git_refs->refs, err);
}

/* "" if there is no such ref. */
static struct commit_id tip_of(const struct git_refs *git_refs, const char *commit)
{
    AUTO_FREE char *ref = xasprintf("%s%s", git_refs->prefix, commit);
    const struct commit_id *tip = named_ids_find(&git_refs->refs, ref);

    return tip ? *tip : (struct commit_id){0};
}

/* By name, which every server allows. If the ref has moved on, its history has the tip we saw. */
int git_refs_fetch(struct git_refs *git_refs, const struct strlist *commits, struct error *err)
{
    AUTO_STRLIST wanted = {0};

    for (size_t i = 0; git_refs->remote && i < commits->count; i++) {
        struct commit_id tip = tip_of(git_refs, commits->items[i]);

        if (tip.hex[0] && !repo_has_commit(git_refs->repo, &tip))
            strlist_addf(&wanted, "%s%s", git_refs->prefix, commits->items[i]);
        if (wanted.count == REFS_PER_FETCH || (wanted.count && i + 1 == commits->count)) {
            if (remote_fetch(git_refs->repo, git_refs->remote, "--no-filter", &wanted, err) < 0)
                return -1;
            strlist_release(&wanted);
        }
    }
    return 0;
}

int git_refs_read(struct git_refs *git_refs, const char *commit, struct named_ids *files,
                  struct error *err)
{
    struct commit_id tip = tip_of(git_refs, commit);
    AUTO_STRLIST one = {0};

    if (!tip.hex[0])
        return 0;
    strlist_add(&one, commit);
    if (git_refs_fetch(git_refs, &one, err) < 0)
        return -1;
    return repo_read_flat_commit(git_refs->repo, &tip, files, err);
}

static int edit_files(struct git_refs *git_refs, const struct named_ids *old,
                      const struct git_refs_edit *edit, struct named_ids *new, struct error *err)
{
    for (size_t i = 0; i < old->count; i++)
        if (!edit->removed || !strlist_has(edit->removed, old->items[i].name))
            named_ids_add(new, old->items[i].name, &old->items[i].id);
    for (size_t i = 0; i < edit->added_count; i++) {
        struct commit_id blob;

        /* A push whose reply was lost may have arrived. */
        if (named_ids_find(old, edit->added[i].name))
            continue;
        if (repo_write_object(git_refs->repo, "blob", &edit->added[i].content, &blob, err) < 0)
            return -1;
        named_ids_add(new, edit->added[i].name, &blob);
    }
    return 0;
}

static int try_edit(struct git_refs *git_refs, const char *commit, const struct git_refs_edit *edit,
                    struct error *err)
{
    AUTO_FREE char *ref = xasprintf("%s%s", git_refs->prefix, commit);
    AUTO_FREE char *message = xasprintf("Production profiles of %s", commit);
    struct commit_id old_tip = tip_of(git_refs, commit);
    const struct commit_id *from = old_tip.hex[0] ? &old_tip : NULL;
    struct commit_id new_tip;
    AUTO_NAMED_IDS old = {0};
    AUTO_NAMED_IDS new = {0};

    if (git_refs_read(git_refs, commit, &old, err) < 0 ||
        edit_files(git_refs, &old, edit, &new, err) < 0)
        return -1;
    if (new.count == old.count)
        return 0;
    /* With a parent, what was removed would never be freed. */
    if (new.count && repo_write_flat_commit(git_refs->repo, &new, edit->removed ? NULL : from,
                                            message, &new_tip, err) < 0)
        return -1;

    const struct commit_id *to = new.count ? &new_tip : NULL;

    return git_refs->remote ? remote_swap_ref(git_refs->repo, git_refs->remote, ref, from, to, err)
                            : repo_swap_ref(git_refs->repo, ref, from, to, err);
}

/* Servers word a lost race in many ways, so it is told from the ref having moved. */
int git_refs_apply(struct git_refs *git_refs, const char *commit, const struct git_refs_edit *edit,
                   struct error *err)
{
    struct random jitter = {(uint64_t)(clock_now_ns() ^ getpid())};
    int stalls = 0;

    if (git_refs_refresh(git_refs, err) < 0)
        return -1;
    for (int attempt = 1;; attempt++) {
        struct commit_id before = tip_of(git_refs, commit);
        int64_t started_ns = clock_now_ns();
        struct error second;

        if (try_edit(git_refs, commit, edit, err) == 0)
            return 0;
        if ((err->kind != ERROR_CONFLICT && err->kind != ERROR_FAILED) ||
            attempt == MOST_LOST_RACES)
            return -1;

        /* Writers spread out over several times what an attempt takes. */
        int64_t spread_ns =
            CLAMP((clock_now_ns() - started_ns) * MIN_OF(attempt, MOST_PAUSE_GROWTH),
                  SHORTEST_PAUSE_NS, LONGEST_PAUSE_NS);

        if (clock_sleep((int64_t)random_below(&jitter, (uint64_t)spread_ns), err) < 0 ||
            git_refs_refresh(git_refs, &second) < 0)
            return -1;
        stalls = text_equal(before.hex, tip_of(git_refs, commit).hex) ? stalls + 1 : 0;
        if (stalls >= (err->kind == ERROR_CONFLICT ? MOST_STALLS : 1))
            return -1;
    }
}
