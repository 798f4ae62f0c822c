#include "util/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { READ_SIZE = 16384, OPEN_FOLDERS = 32 };

static int read_to_end(int fd, struct buffer *out)
{
    for (;;) {
        ssize_t got = read(fd, buffer_reserve(out, READ_SIZE), READ_SIZE);

        if (got > 0)
            buffer_set_length(out, out->length + (size_t)got);
        else if (got == 0 || errno != EINTR)
            return (int)got;
    }
}

int file_read(const char *path, struct buffer *out, struct error *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    int status =
        fd < 0 || read_to_end(fd, out) < 0 ? error_errno(err, "cannot read '%s'", path) : 0;

    if (fd >= 0)
        close(fd);
    return status;
}

void file_read_tail(const char *path, size_t size, struct buffer *out)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return;

    bool is_cut = lseek(fd, -(off_t)size, SEEK_END) > 0;
    AUTO_FREE char *tail = xmalloc(size);
    ssize_t got = read(fd, tail, size);

    close(fd);
    if (got <= 0)
        return;

    const char *newline = is_cut ? memchr(tail, '\n', (size_t)got - 1) : NULL;
    const char *start = newline ? newline + 1 : tail;

    buffer_add(out, start, (size_t)(tail + got - start));
}

int fd_write_all(int fd, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(fd, (const char *)data + done, size - done);

        if (written < 0 && errno != EINTR)
            return -1;
        done += written > 0 ? (size_t)written : 0;
    }
    return 0;
}

static int write_and_close(int fd, const void *data, size_t size)
{
    if (fd < 0)
        return -1;
    if (fd_write_all(fd, data, size) == 0)
        return close(fd);

    int number = errno;

    close(fd);
    errno = number;
    return -1;
}

int file_write(const char *path, const void *data, size_t size, struct error *err)
{
    static atomic_uint serial;
    struct stat old;
    bool exists = stat(path, &old) == 0;

    if (exists && !S_ISREG(old.st_mode)) {
        if (write_and_close(open(path, O_WRONLY | O_CLOEXEC), data, size) < 0)
            return error_errno(err, "cannot write '%s'", path);
        return 0;
    }

    AUTO_FREE char *target = path_absolute(path);
    AUTO_FREE char *folder = path_folder(target);
    AUTO_FREE char *draft = xasprintf("%s/.profduel-%d-%u.tmp", folder, getpid(), serial++);
    int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC,
                  exists ? old.st_mode & 0777 : 0666);

    if (write_and_close(fd, data, size) == 0 && rename(draft, target) == 0)
        return 0;
    error_errno(err, "cannot write '%s'", path);
    unlink(draft);
    return -1;
}

int file_copy(const char *from, const char *to, struct error *err)
{
    AUTO_BUFFER bytes = {0};

    if (file_read(from, &bytes, err) < 0)
        return -1;
    return file_write(to, bytes.data, bytes.length, err);
}

bool file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool folder_exists(const char *path)
{
    struct stat info;

    return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

int folder_make(const char *path, struct error *err)
{
    if (folder_exists(path))
        return 0;

    AUTO_FREE char *parent = path_folder(path);

    if (strcmp(parent, path) != 0 && folder_make(parent, err) < 0)
        return -1;
    if (mkdir(path, 0777) < 0 && !(errno == EEXIST && folder_exists(path)))
        return error_errno(err, "cannot make the folder '%s'", path);
    return 0;
}

int folder_list(const char *path, struct strlist *paths, struct error *err)
{
    AUTO_STRLIST found = {0};
    DIR *folder = opendir(path);

    if (!folder)
        return error_errno(err, "cannot list '%s'", path);
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            strlist_take(&found, path_join(path, entry->d_name));
    closedir(folder);
    strlist_sort(&found);
    strlist_add_all(paths, &found);
    return 0;
}

/* Go's module cache, for one, leaves folders that their owner may not write to. */
static int unlock_entry(const char *path, const struct stat *info, int kind,
                        UNUSED struct FTW *walk)
{
    if ((kind == FTW_D || kind == FTW_DNR) && (info->st_mode & S_IRWXU) != S_IRWXU)
        chmod(path, S_IRWXU);
    return 0;
}

static int remove_entry(const char *path, UNUSED const struct stat *info, UNUSED int kind,
                        UNUSED struct FTW *walk)
{
    return remove(path) < 0 && errno != ENOENT ? -1 : 0;
}

int folder_remove(const char *path, struct error *err)
{
    nftw(path, unlock_entry, OPEN_FOLDERS, FTW_PHYS);
    if (nftw(path, remove_entry, OPEN_FOLDERS, FTW_PHYS | FTW_DEPTH) < 0 && errno != ENOENT)
        return error_errno(err, "cannot remove '%s'", path);
    return 0;
}

char *path_join(const char *folder, const char *name)
{
    size_t length = strlen(folder);

    if (name[0] == '/' || length == 0)
        return xstrdup(name);
    return xasprintf("%s%s%s", folder, folder[length - 1] == '/' || !*name ? "" : "/", name);
}

char *path_folder(const char *path)
{
    const char *slash = strrchr(path, '/');

    if (!slash)
        return xstrdup(".");
    return xstrndup(path, slash == path ? 1 : (size_t)(slash - path));
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

char *path_normalize(const char *path)
{
    AUTO_FREE char *rest = xstrdup(path);
    AUTO_STRLIST names = {0};
    char *state = NULL;

    for (char *name = strtok_r(rest, "/", &state); name; name = strtok_r(NULL, "/", &state)) {
        bool can_climb = names.count > 0 && strcmp(names.items[names.count - 1], "..") != 0;

        if (strcmp(name, "..") == 0 && can_climb)
            free(names.items[--names.count]);
        else if (strcmp(name, ".") != 0)
            strlist_add(&names, name);
    }

    AUTO_FREE char *joined = strlist_join(&names, "/");

    return path[0] == '/' ? xasprintf("/%s", joined) : xstrdup(*joined ? joined : ".");
}

char *path_absolute(const char *path)
{
    char *resolved = realpath(path, NULL);

    if (resolved)
        return resolved;

    AUTO_FREE char *here = getcwd(NULL, 0);

    return path_join(here ? here : "", path);
}

char *path_find_program(const char *name)
{
    const char *folders = getenv("PATH");

    if (strchr(name, '/'))
        return access(name, X_OK) == 0 ? xstrdup(name) : NULL;
    for (const char *at = folders ? folders : "/usr/bin:/bin"; *at;) {
        int length = (int)strcspn(at, ":");
        char *path = xasprintf("%.*s/%s", length ? length : 1, length ? at : ".", name);

        if (access(path, X_OK) == 0 && !folder_exists(path))
            return path;
        free(path);
        at += length + (at[length] == ':');
    }
    return NULL;
}

char *path_find_installed(const char *name)
{
    static const char *const places[] = {".", "../lib/profduel", "../share/profduel"};
    AUTO_FREE char *program = path_absolute("/proc/self/exe");
    AUTO_FREE char *folder = path_folder(program);

    for (size_t i = 0; i < ARRAY_LEN(places); i++) {
        AUTO_FREE char *path = xasprintf("%s/%s/%s", folder, places[i], name);

        if (file_exists(path))
            return path_absolute(path);
    }
    return NULL;
}
