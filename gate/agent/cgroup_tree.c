#include "gate/agent/cgroup_tree.h"

#include <dirent.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "util/clock.h"
#include "util/file.h"
#include "util/patterns.h"
#include "util/procfs.h"
#include "util/text.h"

enum { CONTAINER_ID_LENGTH = 64 };

bool cgroup_is_target(const char *target)
{
    return text_starts_with(target, "cgroup:") || text_starts_with(target, "unit:");
}

static bool lies_on(const char *path, unsigned long system_type)
{
    struct statfs system;

    return statfs(path, &system) == 0 && (unsigned long)system.f_type == system_type;
}

static int find_mount(char **folder, struct error *err)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");

    for (const struct mntent *mount; mounts && !*folder && (mount = getmntent(mounts));)
        if (text_equal(mount->mnt_type, "cgroup2") && lies_on(mount->mnt_dir, CGROUP2_SUPER_MAGIC))
            *folder = xstrdup(mount->mnt_dir);
    if (mounts)
        endmntent(mounts);
    if (*folder)
        return 0;
    error_set(err, "cgroup v2 is not mounted here");
    return error_hint(err, "in a container, mount the host's /sys/fs/cgroup; on a host with only "
                           "cgroup v1, name pids instead");
}

/* Each cgroup has dozens of files, and few have children. A folder's link count tells. */
static void list_children(const char *folder, const struct stat *status, struct strlist *children)
{
    DIR *entries = status->st_nlink == 2 ? NULL : opendir(folder);

    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));)
        if (entry->d_type == DT_DIR && !text_equal(entry->d_name, ".") &&
            !text_equal(entry->d_name, ".."))
            strlist_take(children, path_join(folder, entry->d_name));
    closedir(entries);
}

static void find_by_name(const char *mount, const char *pattern, struct strlist *found)
{
    AUTO_STRLIST queue = {0};
    struct stat status;

    strlist_add(&queue, mount);
    for (size_t i = 0; i < queue.count; i++) {
        if (i > 0 && text_matches(pattern, path_name(queue.items[i])))
            strlist_add(found, queue.items[i]);
        else if (stat(queue.items[i], &status) == 0)
            list_children(queue.items[i], &status, &queue);
    }
}

static int find_by_path(const char *mount, const char *path, struct strlist *found,
                        struct error *err)
{
    AUTO_FREE char *below_mount = xasprintf("%s/%s", mount, path);
    const char *folder = lies_on(path, CGROUP2_SUPER_MAGIC) ? path : below_mount;

    if (folder_exists(folder) && lies_on(folder, CGROUP2_SUPER_MAGIC)) {
        strlist_take(found, path_absolute(folder));
    } else if (file_exists(path) && text_starts_with(path, "/")) {
        error_set(err, "'%s' is not a folder of cgroup v2", path);
        return error_hint(err, "its folders are under %s", mount);
    }
    return 0;
}

static int find_target(const char *mount, const char *target, struct strlist *found,
                       struct error *err)
{
    static const char *const units[] = {"*.service", "*.scope", "*.slice", NULL};
    const char *name = strchr(target, ':') + 1;
    bool is_unit = text_starts_with(target, "unit:");

    if (!*name || strchr(name, ',') || (is_unit && strchr(name, '/'))) {
        error_set(err, "'%s' is not cgroup:PATH or unit:NAME", target);
        return error_hint(err, "give each as a target of its own, and the commit with --commit");
    }
    if (strchr(name, '/') || (!is_unit && !patterns_match(units, name)))
        return find_by_path(mount, name, found, err);

    AUTO_FREE char *pattern = xasprintf(patterns_match(units, name) ? "%s" : "%s.service", name);

    find_by_name(mount, pattern, found);
    return 0;
}

static void add_tree(struct cgroup_list *list, const char *top)
{
    AUTO_STRLIST queue = {0};
    struct stat status;

    strlist_add(&queue, top);
    for (size_t i = 0; i < queue.count; i++) {
        size_t count_before = queue.count;

        if (stat(queue.items[i], &status) < 0)
            continue;
        list_children(queue.items[i], &status, &queue);
        *ARRAY_PUSH(list->items, list->count, list->capacity) =
            (struct cgroup){.folder = arena_strdup(&list->arena, queue.items[i]),
                            .id = status.st_ino,
                            .is_target = i == 0,
                            .has_children = queue.count > count_before};
    }
}

int cgroup_list_read(struct cgroup_list *list, const struct strlist *targets,
                     struct strlist *missing, struct error *err)
{
    AUTO_FREE char *mount = NULL;
    AUTO_STRLIST tops = {0};
    struct stat status;

    if (find_mount(&mount, err) < 0)
        return -1;
    for (size_t i = 0; i < targets->count; i++) {
        size_t count_before = tops.count;

        if (find_target(mount, targets->items[i], &tops, err) < 0)
            return -1;
        if (tops.count == count_before)
            strlist_addf_once(missing, "there is no %s under %s", targets->items[i], mount);
    }
    /* A folder sorts before those in it, which are then known. */
    strlist_sort(&tops);
    for (size_t i = 0; i < tops.count; i++)
        if (stat(tops.items[i], &status) == 0 && !cgroup_list_find(list, status.st_ino))
            add_tree(list, tops.items[i]);
    return 0;
}

const struct cgroup *cgroup_list_find(const struct cgroup_list *list, uint64_t id)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].id == id)
            return &list->items[i];
    return NULL;
}

void cgroup_list_release(struct cgroup_list *list)
{
    free(list->items);
    arena_release(&list->arena);
    *list = (struct cgroup_list){0};
}

/* One that is gone reads as empty. */
static void read_attribute(const struct cgroup *cgroup, const char *name, struct buffer *text)
{
    AUTO_FREE char *path = path_join(cgroup->folder, name);
    struct error ignored;

    file_read(path, text, &ignored);
}

bool cgroup_list_processes(const struct cgroup *cgroup, struct pid_list *pids)
{
    AUTO_BUFFER text = {0};
    bool sees_all = true;

    read_attribute(cgroup, "cgroup.procs", &text);
    for (char *rest = text.data; rest && *rest;) {
        pid_t pid = (pid_t)strtol(strsep(&rest, "\n"), NULL, 10);

        if (pid > 0)
            *ARRAY_PUSH(pids->pids, pids->count, pids->capacity) = pid;
        else
            sees_all = false;
    }
    return sees_all;
}

int64_t cgroup_cpu_ns(const struct cgroup *cgroup)
{
    AUTO_BUFFER text = {0};

    read_attribute(cgroup, "cpu.stat", &text);

    const char *digits = text_after(buffer_text(&text), "usage_usec ");

    return digits ? strtoll(digits, NULL, 10) * NS_PER_US : -1;
}

char *cgroup_path_of_process(pid_t pid)
{
    AUTO_BUFFER text = {0};

    procfs_read(pid, "cgroup", &text);
    for (char *rest = text.data; rest;) {
        const char *path = text_after(strsep(&rest, "\n"), "0::");

        if (path)
            return xstrdup(path);
    }
    return NULL;
}

/* As in docker-ID.scope, cri-containerd-ID.scope and kubepods/podUID/ID. The innermost counts. */
char *cgroup_container_id(const char *path)
{
    const char *id = NULL;

    for (const char *at = path; *at;) {
        size_t length = strspn(at, "0123456789abcdef");

        /* CRI-O's and Podman's monitor has the id of the container that it stands beside. */
        if (length == CONTAINER_ID_LENGTH && !memmem(path, (size_t)(at - path), "conmon-", 7))
            id = at;
        at += MAX_OF(length, 1);
    }
    return id ? xstrndup(id, CONTAINER_ID_LENGTH) : NULL;
}

char *cgroup_unit_name(const char *path)
{
    AUTO_FREE char *copy = xstrdup(path);
    char *unit = NULL;

    for (char *rest = copy; rest;) {
        char *name = strsep(&rest, "/");

        if (text_matches("?*.service", name))
            unit = name;
        else if (text_ends_with(name, ".scope") || text_ends_with(name, ".slice"))
            unit = NULL;
    }
    if (!unit)
        return NULL;
    *strrchr(unit, '.') = '\0';
    return xstrndup(unit, strcspn(unit, "@"));
}
