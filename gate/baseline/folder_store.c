/* A folder, which may be shared or cached: FOLDER/SERVICE/COMMIT/FILE. */
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "gate/baseline/file_name.h"
#include "util/file.h"
#include "util/text.h"

static int open_folder(struct store *store, const char *location, UNUSED struct error *err)
{
    const char *path = text_after(location, "file://");
    const char *in_home = text_after(location, "~/");
    const char *home = getenv("HOME");
    AUTO_FREE char *top = in_home && home
                              ? path_join(home, in_home)
                              : path_join(store->place.config_folder, path ? path : location);

    store->root = path_join(top, store->service_key);
    return 0;
}

static char *path_of(const struct store *store, const char *commit, const char *name)
{
    return xasprintf("%s/%s/%s", store->root, commit, name);
}

static int list_if_there(const char *folder, struct strlist *paths, struct error *err)
{
    return folder_list(folder, paths, err) < 0 && err->kind != ERROR_NOT_FOUND ? -1 : 0;
}

static int list_commits(struct store *store, struct strlist *commits, struct error *err)
{
    AUTO_STRLIST paths = {0};

    if (list_if_there(store->root, &paths, err) < 0)
        return -1;
    for (size_t i = 0; i < paths.count; i++)
        strlist_add(commits, path_name(paths.items[i]));
    return 0;
}

static int list_files(struct store *store, const char *commit, struct stored_list *list,
                      struct error *err)
{
    AUTO_FREE char *folder = path_join(store->root, commit);
    AUTO_STRLIST paths = {0};
    struct stat info;

    if (list_if_there(folder, &paths, err) < 0)
        return -1;
    for (size_t i = 0; i < paths.count; i++)
        if (stat(paths.items[i], &info) == 0)
            stored_list_add_file(list, path_name(paths.items[i]), info.st_size, &store->warnings);
    return 0;
}

static int read_file(struct store *store, const char *commit, const char *name, struct buffer *out,
                     struct error *err)
{
    AUTO_FREE char *path = path_of(store, commit, name);

    return file_read(path, out, err);
}

static int remove_files(struct store *store, const char *commit, const struct strlist *names,
                        struct error *err)
{
    AUTO_FREE char *folder = path_join(store->root, commit);

    for (size_t i = 0; i < names->count; i++) {
        AUTO_FREE char *path = path_of(store, commit, names->items[i]);

        if (unlink(path) < 0 && errno != ENOENT)
            return error_errno(err, "cannot remove '%s'", path);
    }
    rmdir(folder); /* only if that was all */
    return 0;
}

static int write_files(struct store *store, const char *commit, const struct store_file *files,
                       size_t count, struct error *err)
{
    AUTO_FREE char *folder = path_join(store->root, commit);
    AUTO_STRLIST written = {0};
    struct error ignored;

    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *path = path_of(store, commit, files[i].name);

        if (folder_make(folder, err) < 0 ||
            file_write(path, files[i].content.data, files[i].content.length, err) < 0) {
            remove_files(store, commit, &written, &ignored);
            return -1;
        }
        strlist_add(&written, files[i].name);
    }
    return 0;
}

const struct store_backend folder_backend = {
    .prefixes = (const char *const[]){"file://", NULL},
    .open = open_folder,
    .files = &(const struct file_operations){.list_commits = list_commits,
                                             .list = list_files,
                                             .read = read_file,
                                             .write = write_files,
                                             .remove = remove_files},
};
