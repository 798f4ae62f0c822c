#include "gate/check/stale_build.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "gate/git/change.h"
#include "gate/git/program.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/text.h"

#define INCLUDED_UNIT "^[[:space:]]*#[[:space:]]*include.*\\.(c|cc|cpp|cxx)[\">]"

static const char *const units[] = {"*.c", "*.cc", "*.cpp", "*.cxx", NULL};
static const char *const prose[] = {"*.md", "*.rst", NULL};
/* What these say is often read once, and then kept in the build folder. */
static const char *const build_files[] = {
    "*akefile*",   "*.mk",           "CMake*",   "*.cmake", "configure*",
    "meson.build", "meson*options*", "build.sh", NULL,
};
static const char *const build_inputs[] = {"*.h", "*.hpp", "*.mk", "*.o", "*.a", "*.so", NULL};

static bool is_one_of(const char *const *patterns, const char *path)
{
    for (; *patterns; patterns++)
        if (text_matches(*patterns, path_name(path)))
            return true;
    return false;
}

/* Whether one C or C++ file includes another, as a header. A NULL commit is the working tree. */
static bool includes_units(struct repo *repo, const struct commit_id *commit)
{
    struct git_call call = {.words = GIT_WORDS("grep", "-q", "-I", "-E", "-e", INCLUDED_UNIT,
                                               commit ? commit->hex : "--")};
    struct error none_found;

    return repo_run(repo, &call, NULL, &none_found) == 0;
}

static bool is_submodule(const struct change_file *file)
{
    return file->hunk_count > 0 && file->hunks->line_count > 0 &&
           text_starts_with(file->hunks->lines->text, "Subproject commit ");
}

static enum rebuild rebuild_for_file(const struct change *change, const struct change_file *file)
{
    if (is_one_of(prose, file->path))
        return REBUILD_EDITED;

    bool is_gone =
        !strlist_has(change_tracked_files(change), file->old_path ? file->old_path : file->path);

    /* The output of a file that is gone would stay, in an archive or on a class path. */
    if (is_gone || is_submodule(file) || is_one_of(build_files, file->path))
        return REBUILD_ALL;
    return is_one_of(units, file->path) ? REBUILD_EDITED : REBUILD_TRACKED;
}

enum rebuild rebuild_between(struct repo *repo, const struct commit_id *built,
                             const struct commit_id *commit)
{
    enum rebuild rebuild = REBUILD_EDITED;
    struct change *change = NULL;
    struct error ignored;

    if (change_load(&change, repo, built, commit, &ignored) < 0)
        return REBUILD_ALL;
    for (size_t i = 0; i < change->file_count && rebuild != REBUILD_ALL; i++) {
        enum rebuild needed = rebuild_for_file(change, &change->files[i]);

        rebuild = MAX_OF(rebuild, needed);
    }
    change_free(change);
    return rebuild == REBUILD_EDITED && includes_units(repo, commit) ? REBUILD_TRACKED : rebuild;
}

static int list_tracked(struct repo *repo, struct strlist *paths, struct error *err)
{
    struct git_call call = {.words = GIT_WORDS("ls-files", "-z", "--recurse-submodules")};

    return repo_run_lines(repo, &call, paths, err);
}

int tree_digest(struct repo *repo, struct digest *digest, struct error *err)
{
    struct git_call others = {.words =
                                  GIT_WORDS("ls-files", "-z", "--others", "-x", "node_modules")};
    bool trusts_units = !includes_units(repo, NULL);
    AUTO_STRLIST paths = {0};
    AUTO_BUFFER state = {0};

    if (list_tracked(repo, &paths, err) < 0)
        return -1;

    size_t tracked_count = paths.count;

    if (repo_run_lines(repo, &others, &paths, err) < 0)
        return -1;
    for (size_t i = 0; i < paths.count; i++) {
        const char *name = paths.items[i];
        AUTO_FREE char *path = path_join(repo_top(repo), name);
        struct stat info;

        if (is_one_of(prose, name) || stat(path, &info) < 0 || !S_ISREG(info.st_mode))
            continue;
        if (i < tracked_count && trusts_units && is_one_of(units, name))
            buffer_printf(&state, "%s\n", name);
        else if (i < tracked_count || (info.st_mode & S_IXUSR) || is_one_of(build_inputs, name))
            buffer_printf(&state, "%s %jd %jd.%ld\n", name, (intmax_t)info.st_size,
                          (intmax_t)info.st_mtim.tv_sec, info.st_mtim.tv_nsec);
    }
    *digest = digest_sha256(buffer_text(&state), state.length);
    return 0;
}

static int compare_times(struct timespec a, struct timespec b)
{
    if (a.tv_sec != b.tv_sec)
        return a.tv_sec < b.tv_sec ? -1 : 1;
    return (a.tv_nsec > b.tv_nsec) - (a.tv_nsec < b.tv_nsec);
}

static int compare_ages(const void *left, const void *right)
{
    const struct touched_file *a = left, *b = right;

    return compare_times(a->before, b->before);
}

static int set_modified(const char *path, struct timespec time)
{
    const struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, time};

    return utimensat(AT_FDCWD, path, times, AT_SYMLINK_NOFOLLOW);
}

static int list_by_age(const char *top, struct touched_files *touched, struct error *err)
{
    AUTO_STRLIST paths = {0};
    struct repo *repo = NULL;
    int status = repo_open(&repo, top, err) < 0 ? -1 : list_tracked(repo, &paths, err);

    repo_free(repo);
    for (size_t i = 0; i < paths.count; i++) {
        AUTO_FREE char *path = path_join(top, paths.items[i]);
        struct stat info;

        if (lstat(path, &info) == 0 && S_ISREG(info.st_mode))
            *ARRAY_PUSH(touched->items, touched->count, touched->capacity) =
                (struct touched_file){xstrdup(path), info.st_mtim};
    }
    if (touched->count > 0)
        qsort(touched->items, touched->count, sizeof(*touched->items), compare_ages);
    return status;
}

int tracked_files_touch(const char *top, struct touched_files *touched, struct error *err)
{
    if (list_by_age(top, touched, err) < 0)
        return -1;

    int64_t now_ns = clock_wall_ns();

    for (size_t i = 0; i < touched->count; i++) {
        struct touched_file *file = &touched->items[i];
        struct stat info;

        /* A tracked file that is generated from a newer one must still be generated again. */
        now_ns += i > 0 && compare_ages(file - 1, file) != 0;

        struct timespec now = {now_ns / NS_PER_SECOND, now_ns % NS_PER_SECOND};

        /* Someone who may write a file but does not own it can set only the present time. */
        if ((set_modified(file->path, now) < 0 && utimensat(AT_FDCWD, file->path, NULL, 0) < 0) ||
            lstat(file->path, &info) < 0)
            return error_errno(err, "cannot touch '%s'", file->path);
        file->after = info.st_mtim;
    }
    return 0;
}

void tracked_files_restore(struct touched_files *touched)
{
    for (size_t i = 0; i < touched->count; i++) {
        const struct touched_file *file = &touched->items[i];
        struct stat info;

        if (lstat(file->path, &info) == 0 && compare_times(info.st_mtim, file->after) == 0)
            set_modified(file->path, file->before);
        free(file->path);
    }
    free(touched->items);
    *touched = (struct touched_files){0};
}
