#include "replay/traffic/sample.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "replay/traffic/route.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/random.h"

enum {
    MOST_STRATA = 2000,
    /* Halving leaves about twice the limit, so that every route can fill its quota. */
    SURPLUS = 4,
    WRITE_BATCH = 64 * 1024,
};

struct sample_item {
    int64_t time_ns;
    uint64_t offset;
    uint64_t rank;  /* among the requests of its route */
    uint64_t group; /* the session, or the chain in a session that is too large; 0 if alone */
    uint64_t chain;
    uint32_t size;
    uint32_t stratum;
};

struct stratum {
    uint64_t seen;
    size_t held;
    size_t quota;
};

struct sample {
    size_t limit;
    unsigned halvings;
    uint64_t seen;
    size_t grouped_count; /* of the items, which no halving removes */
    struct sample_item *items;
    size_t count;
    size_t capacity;
    struct router router;
    struct intern_table routes;
    struct stratum strata[MOST_STRATA + 1]; /* the last is for all further routes */
    struct buffer route;
    int fd;
    uint64_t written;
    struct buffer unwritten;
    struct buffer current;
    struct arena current_arena;
};

int sample_new(struct sample **out, size_t limit, const struct strlist *route_patterns,
               struct error *err)
{
    const char *chosen = getenv("TMPDIR");
    const char *folder = chosen && *chosen ? chosen : "/tmp";
    AUTO_FREE char *path = path_join(folder, "profduel-XXXXXX");
    int fd = mkostemp(path, O_CLOEXEC);

    if (fd < 0) {
        error_errno(err, "cannot make a temporary file in '%s'", folder);
        return error_hint(err, "set TMPDIR to a writable folder");
    }
    unlink(path);
    *out = xcalloc(1, sizeof(**out));
    (*out)->limit = MIN_OF(limit, UINT32_MAX);
    (*out)->router.patterns = route_patterns;
    (*out)->fd = fd;
    return 0;
}

void sample_free(struct sample *sample)
{
    if (!sample)
        return;
    close(sample->fd);
    free(sample->items);
    router_release(&sample->router);
    intern_release(&sample->routes);
    buffer_release(&sample->route);
    buffer_release(&sample->unwritten);
    buffer_release(&sample->current);
    arena_release(&sample->current_arena);
    free(sample);
}

static uint32_t find_stratum(struct sample *sample, const struct request *request)
{
    struct buffer *route = &sample->route;

    buffer_set_length(route, 0);
    router_learn(&sample->router, request->method, request->target, route);
    if (sample->routes.count < MOST_STRATA)
        return intern_add(&sample->routes, route->data, route->length);

    uint32_t stratum = intern_find(&sample->routes, route->data, route->length);

    return stratum == INTERN_ABSENT ? MOST_STRATA : stratum;
}

/*
 * Each halving keeps one of every two neighbours within a route. A coin picks which, since a fixed
 * stride would lock on to any cycle in the traffic.
 */
static bool survives(const struct sample_item *item, unsigned halvings)
{
    for (unsigned level = 0; level < halvings; level++) {
        struct random coin = {(item->rank >> (level + 1) << 20) + (item->stratum << 6) + level};

        if ((random_next(&coin) ^ item->rank >> level) & 1)
            return false;
    }
    return true;
}

static void halve(struct sample *sample)
{
    size_t kept = 0;

    sample->halvings++;
    for (size_t i = 0; i < sample->count; i++)
        if (sample->items[i].group || survives(&sample->items[i], sample->halvings))
            sample->items[kept++] = sample->items[i];
    sample->count = kept;
}

static int write_out(struct sample *sample, struct error *err)
{
    if (fd_write_all(sample->fd, sample->unwritten.data, sample->unwritten.length) < 0) {
        error_errno(err, "cannot write to a temporary file");
        return error_hint(err, "set TMPDIR to a folder with room for the capture");
    }
    sample->written += sample->unwritten.length;
    buffer_set_length(&sample->unwritten, 0);
    return 0;
}

int sample_add(struct sample *sample, const struct request *request, struct error *err)
{
    size_t start = sample->unwritten.length;
    struct sample_item item = {.time_ns = request->time_ns, .offset = sample->written + start};

    item.stratum = find_stratum(sample, request);
    item.rank = sample->strata[item.stratum].seen++;
    sample->seen++;
    item.group = request->session;
    item.chain = request->chain;
    if (!item.group && !survives(&item, sample->halvings))
        return 0;
    sample->grouped_count += item.group != 0;
    request_pack(request, &sample->unwritten);
    item.size = (uint32_t)(sample->unwritten.length - start);
    *ARRAY_PUSH(sample->items, sample->count, sample->capacity) = item;
    if (sample->limit > 0 &&
        sample->count - sample->grouped_count > SURPLUS * (sample->limit + MOST_STRATA))
        halve(sample);
    return sample->unwritten.length >= WRITE_BATCH ? write_out(sample, err) : 0;
}

static double share_of(const struct sample *sample, const struct stratum *stratum, size_t wanted)
{
    return (double)stratum->seen * (double)wanted / (double)sample->seen;
}

/* By largest remainder. At least `wanted` items must be alone. */
static void set_quotas(struct sample *sample, size_t wanted)
{
    struct stratum *end = sample->strata + ARRAY_LEN(sample->strata);
    size_t given = 0;

    for (size_t i = 0; i < sample->count; i++)
        sample->strata[sample->items[i].stratum].held += !sample->items[i].group;
    for (struct stratum *stratum = sample->strata; stratum < end; stratum++) {
        stratum->quota = MIN_OF((size_t)share_of(sample, stratum, wanted), stratum->held);
        given += stratum->quota;
    }
    for (; given < wanted; given++) {
        struct stratum *most_short = sample->strata;
        double most_owed = -(double)wanted;

        for (struct stratum *stratum = sample->strata; stratum < end; stratum++) {
            double owed = share_of(sample, stratum, wanted) - (double)stratum->quota;

            if (stratum->quota < stratum->held && owed > most_owed) {
                most_short = stratum;
                most_owed = owed;
            }
        }
        most_short->quota++;
    }
}

static void cut_down(struct sample *sample, size_t wanted)
{
    struct random random = {0};
    size_t kept = 0;

    set_quotas(sample, wanted);
    for (size_t i = 0; i < sample->count; i++) {
        struct stratum *stratum = &sample->strata[sample->items[i].stratum];

        if (sample->items[i].group) {
            sample->items[kept++] = sample->items[i];
        } else if (random_below(&random, stratum->held--) < stratum->quota) {
            stratum->quota--;
            sample->items[kept++] = sample->items[i];
        }
    }
    sample->count = kept;
}

static int compare_items(const void *left, const void *right)
{
    const struct sample_item *a = left;
    const struct sample_item *b = right;

    if (a->time_ns != b->time_ns)
        return a->time_ns < b->time_ns ? -1 : 1;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

/* Groups are hashes, so this order is as good as a shuffle. */
static int compare_groups(const void *left, const void *right)
{
    const struct sample_item *a = left;
    const struct sample_item *b = right;

    return a->group != b->group ? (a->group < b->group ? -1 : 1) : compare_items(a, b);
}

static size_t group_size(const struct sample *sample, size_t first)
{
    size_t end = first + 1;

    while (end < sample->count && sample->items[first].group &&
           sample->items[end].group == sample->items[first].group)
        end++;
    return end - first;
}

/* Leaves the items in order of their groups, each of which has at least two. */
static void form_groups(struct sample *sample, size_t largest_session)
{
    qsort(sample->items, sample->count, sizeof(*sample->items), compare_groups);
    for (size_t first = 0, size = 0; first < sample->count; first += size) {
        size = group_size(sample, first);
        for (size_t i = first; size > largest_session && i < first + size; i++)
            sample->items[i].group = sample->items[i].chain;
    }
    qsort(sample->items, sample->count, sizeof(*sample->items), compare_groups);
    for (size_t first = 0, size = 0; first < sample->count; first += size) {
        size = group_size(sample, first);
        if (size == 1)
            sample->items[first].group = 0;
    }
}

/*
 * Keeps groups as long as they stay within their share of `wanted`, and takes all of them out of
 * the routes' counts. Gives the number of their items that are kept.
 */
static size_t choose_groups(struct sample *sample, size_t wanted)
{
    double share = (double)wanted / (double)sample->seen;
    size_t largest = MAX_OF(wanted / 2, 1);
    size_t grouped = 0;
    size_t chosen = 0;
    size_t kept = 0;

    form_groups(sample, largest);
    for (size_t i = 0; i < sample->count; i++)
        grouped += sample->items[i].group != 0;

    size_t room = MIN_OF((size_t)(share * (double)grouped + 0.5), wanted);

    for (size_t first = 0, size = 0; first < sample->count; first += size) {
        size = group_size(sample, first);

        size_t taken = size;

        if (sample->items[first].group) {
            if (size > largest)
                taken = MIN_OF((size_t)(share * (double)size) + 1, room - MIN_OF(chosen, room));
            else if (chosen > 0 && chosen + size > room)
                taken = 0;
            chosen += taken;
            sample->seen -= size;
            for (size_t i = first; i < first + size; i++)
                sample->strata[sample->items[i].stratum].seen--;
        }
        memmove(sample->items + kept, sample->items + first, taken * sizeof(*sample->items));
        kept += taken;
    }
    sample->count = kept;
    return chosen;
}

size_t sample_close(struct sample *sample, size_t most_bytes)
{
    size_t wanted = sample->limit > 0 ? sample->limit : sample->count;
    size_t bytes = 0;

    if (sample->count == 0)
        return 0;
    for (size_t i = 0; i < sample->count; i++)
        bytes += sample->items[i].size;
    if (most_bytes > 0)
        wanted = MIN_OF(wanted, most_bytes / (bytes / sample->count + 1) + 1);
    if (sample->count > wanted) {
        size_t grouped = choose_groups(sample, wanted);

        if (sample->count > wanted)
            cut_down(sample, wanted - grouped);
    }
    qsort(sample->items, sample->count, sizeof(*sample->items), compare_items);
    return sample->count;
}

int sample_get(struct sample *sample, size_t index, struct request *request, struct error *err)
{
    const struct sample_item *item = &sample->items[index];

    if (interrupt_check(err) < 0 || (sample->unwritten.length > 0 && write_out(sample, err) < 0))
        return -1;
    buffer_set_length(&sample->current, 0);
    if (pread(sample->fd, buffer_reserve(&sample->current, item->size), item->size,
              (off_t)item->offset) != (ssize_t)item->size)
        return error_errno(err, "cannot read a temporary file back");
    buffer_set_length(&sample->current, item->size);
    arena_release(&sample->current_arena);
    request_unpack(request, sample->current.data, &sample->current_arena);
    return 0;
}
