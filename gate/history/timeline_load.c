#include "gate/history/timeline_load.h"

#include <stdlib.h>

#include "profile/load/dataset_load.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/log.h"
#include "util/scratch.h"

enum { BATCH_PROFILES = 128, BATCH_BYTES = 4 << 20, ASSUMED_BYTES = 128 << 10 };

static int fetch(struct timeline *timeline, size_t number, const char *folder,
                 struct strlist *paths, struct error *err)
{
    const struct timeline_entry *entry = &timeline->entries[number];
    AUTO_BUFFER content = {0};

    if (interrupt_check(err) < 0)
        return -1;
    if (store_get(timeline->store, entry->commit, &entry->stored, &content, err) == 0) {
        strlist_addf(paths, "%s/%zu", folder, number);
        return file_write(paths->items[paths->count - 1], content.data, content.length, err);
    }
    /* A window without samples needs no warning. */
    if (err->kind == ERROR_NOT_FOUND && !store_can_query(timeline->store))
        strlist_addf_once(&timeline->warnings, "a stored profile was left out: %s", err->message);
    return err->kind == ERROR_NOT_FOUND ? 0 : -1;
}

int timeline_load(struct timeline *timeline, const struct entry_list sides[SIDE_COUNT],
                  const char *by_label, struct dataset **dataset, struct error *err)
{
    struct strlist paths[SIDE_COUNT] = {0};
    struct selection selection = timeline->selection;
    struct scratch *scratch = NULL;
    int status = scratch_new(&scratch, err);

    selection.by_label = by_label;
    for (enum side side = 0; side < SIDE_COUNT; side++)
        for (size_t i = 0; i < sides[side].count && status == 0; i++)
            status =
                fetch(timeline, sides[side].items[i], scratch_path(scratch), &paths[side], err);
    if (status == 0)
        status = dataset_load(dataset, paths, &selection, err);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        strlist_release(&paths[side]);
    scratch_free(scratch);
    return status;
}

struct visit {
    struct timeline *timeline;
    dataset_visitor visitor;
    void *context;
    size_t visited, refused;
    struct error first_refusal;
};

/* Files that fail together are halved, so that only those at fault are lost. */
static void visit_files(struct visit *visit, char **paths, size_t count)
{
    struct strlist sides[SIDE_COUNT] = {{.items = paths, .count = count}};
    struct dataset *dataset = NULL;
    struct error err = {0};

    if (dataset_load(&dataset, sides, &visit->timeline->selection, &err) == 0) {
        visit->visitor(visit->context, dataset);
        visit->visited += count;
        dataset_free(dataset);
    } else if (count > 1) {
        visit_files(visit, paths, count / 2);
        visit_files(visit, paths + count / 2, count - count / 2);
    } else if (visit->refused++ == 0) {
        size_t entry = timeline_entry_of(&(struct replicate){.name = paths[0]});

        error_record_attempt(&err, "a profile of %.*s", SHORT_ID_LENGTH,
                             visit->timeline->entries[entry].commit);
        visit->first_refusal = err;
    }
}

static int visit_batch(struct visit *visit, size_t *next, struct error *err)
{
    struct timeline *timeline = visit->timeline;
    AUTO_STRLIST paths = {0};
    struct scratch *scratch = NULL;
    int status = scratch_new(&scratch, err);

    for (int64_t bytes = 0; status == 0 && *next < timeline->count &&
                            paths.count < BATCH_PROFILES && bytes < BATCH_BYTES;
         ++*next) {
        int64_t size = timeline->entries[*next].stored.size;

        bytes += size < 0 ? ASSUMED_BYTES : size;
        status = fetch(timeline, *next, scratch_path(scratch), &paths, err);
    }
    if (status == 0 && paths.count > 0)
        visit_files(visit, paths.items, paths.count);
    scratch_free(scratch);
    return status;
}

int timeline_visit(struct timeline *timeline, dataset_visitor visitor, void *context,
                   struct error *err)
{
    struct visit visit = {timeline, visitor, context};

    for (size_t next = 0; next < timeline->count;) {
        log_progress("Reading profile %zu of %zu", next + 1, timeline->count);
        if (visit_batch(&visit, &next, err) < 0)
            return error_wrap(err, "cannot read the stored profiles");
    }
    if (visit.refused > 0 && visit.visited == 0) {
        *err = visit.first_refusal;
        return error_wrap(err, "none of the stored profiles can be used");
    }
    if (visit.refused > 0)
        strlist_addf(&timeline->warnings, "%zu of the stored profiles cannot be used, such as %s",
                     visit.refused, visit.first_refusal.message);
    return 0;
}

size_t timeline_entry_of(const struct replicate *replicate)
{
    return strtoul(path_name(replicate->name), NULL, 10);
}
