#include "gate/baseline/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "gate/baseline/file_name.h"
#include "profile/format/format.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/scratch.h"
#include "util/text.h"
#include "util/units.h"

#define PREFIX "spool-v1_"
#define SUFFIX ".pb.gz"

struct spool {
    char *folder;
    struct scratch *scratch;
    int lock_fd;
    int64_t limit_bytes;
    int64_t bytes;
    size_t count;
    size_t dropped;
    int64_t last_name_ns;
};

/* Most profiles are small, and a disk gives each a whole block. */
static int64_t room_for(int64_t size)
{
    enum { BLOCK = 4096 };

    return (size + BLOCK - 1) / BLOCK * BLOCK;
}

static int64_t room_of(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 ? room_for(status.st_size) : 0;
}

void spool_list(const struct spool *spool, struct strlist *paths)
{
    AUTO_STRLIST all = {0};
    struct error ignored;

    folder_list(spool->folder, &all, &ignored);
    for (size_t i = 0; i < all.count; i++)
        if (text_matches(PREFIX "?*_?*" SUFFIX, path_name(all.items[i])))
            strlist_add(paths, all.items[i]);
}

/* Someone may have emptied the folder by hand. */
static void recount(struct spool *spool, struct strlist *paths)
{
    spool_list(spool, paths);
    spool->count = paths->count;
    spool->bytes = 0;
    for (size_t i = 0; i < paths->count; i++)
        spool->bytes += room_of(paths->items[i]);
}

static int take_folder(struct spool *spool, struct error *err)
{
    AUTO_STRLIST paths = {0};

    if (folder_make(spool->folder, err) < 0)
        return -1;
    spool->lock_fd = open(spool->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (spool->lock_fd < 0 || faccessat(spool->lock_fd, ".", W_OK, AT_EACCESS) < 0)
        return error_errno(err, "cannot write to it");
    if (flock(spool->lock_fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
        error_set(err, "another profduel is using it");
        return error_hint(err, "give each its own --spool");
    }
    recount(spool, &paths);
    return 0;
}

int spool_open(struct spool **result, const char *folder, int64_t limit_bytes, struct error *err)
{
    struct scratch *scratch = NULL;

    if (!folder && scratch_new(&scratch, err) < 0)
        return -1;

    struct spool *spool = xmalloc(sizeof(*spool));

    *spool = (struct spool){.folder = xstrdup(folder ? folder : scratch_path(scratch)),
                            .scratch = scratch,
                            .lock_fd = -1,
                            .limit_bytes = limit_bytes};
    if (take_folder(spool, err) < 0) {
        error_wrap(err, "cannot use the spool '%s'", spool->folder);
        spool_free(spool);
        return -1;
    }
    *result = spool;
    return 0;
}

void spool_free(struct spool *spool)
{
    if (!spool)
        return;
    if (spool->lock_fd >= 0)
        close(spool->lock_fd);
    scratch_free(spool->scratch);
    free(spool->folder);
    free(spool);
}

void spool_remove(struct spool *spool, const char *path)
{
    int64_t room = room_of(path);

    if (unlink(path) < 0)
        return;
    spool->bytes -= room;
    spool->count -= spool->count > 0;
}

/* With a little to spare, so that a full spool is not listed anew for each profile. */
static void make_room(struct spool *spool, int64_t room)
{
    enum { SPARE_PART = 16 };
    AUTO_STRLIST paths = {0};
    int64_t goal = spool->limit_bytes - spool->limit_bytes / SPARE_PART - room;

    recount(spool, &paths);
    for (size_t i = 0; i < paths.count && spool->bytes > goal; i++) {
        spool_remove(spool, paths.items[i]);
        spool->dropped++;
    }
}

int spool_add(struct spool *spool, const struct profile *profile, struct error *err)
{
    AUTO_FREE char *service = file_name_service_key(profile->origin.service);
    AUTO_BUFFER content = {0};

    profile_encode_pprof(profile, &content);

    int64_t room = room_for((int64_t)content.length);

    if (room > spool->limit_bytes)
        return error_set(err, "a profile of %s does not fit in the spool",
                         units_size((double)room).text);
    if (spool->bytes + room > spool->limit_bytes)
        make_room(spool, room);
    spool->last_name_ns = MAX_OF(clock_wall_ns(), spool->last_name_ns + 1);

    AUTO_FREE char *path = xasprintf("%s/" PREFIX "%" PRId64 "_%s" SUFFIX, spool->folder,
                                     spool->last_name_ns, service);

    if (folder_make(spool->folder, err) < 0 ||
        file_write(path, content.data, content.length, err) < 0)
        return -1;
    spool->bytes += room;
    spool->count++;
    return 0;
}

bool spool_file_is_of(const char *path, const char *service)
{
    AUTO_FREE char *key = file_name_service_key(service);
    const char *rest = text_after(strchr(path_name(path) + strlen(PREFIX), '_') + 1, key);

    return text_equal(rest, SUFFIX);
}

size_t spool_count(const struct spool *spool)
{
    return spool->count;
}

size_t spool_take_dropped(struct spool *spool)
{
    size_t count = spool->dropped;

    spool->dropped = 0;
    return count;
}
