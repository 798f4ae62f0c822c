#include "record/sampler/kernel.h"

#include <dirent.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "util/file.h"
#include "util/procfs.h"

void kernel_list_threads(pid_t pid, struct pid_list *threads)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/task", pid);
    DIR *folder = opendir(path);

    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);

        if (thread > 0)
            *ARRAY_PUSH(threads->pids, threads->count, threads->capacity) = thread;
    }
    closedir(folder);
}

long kernel_setting(const char *name, long fallback)
{
    AUTO_FREE char *path = path_join("/proc/sys/kernel", name);
    AUTO_BUFFER text = {0};
    struct error ignored;

    if (file_read(path, &text, &ignored) < 0 || !text.length)
        return fallback;
    return strtol(text.data, NULL, 10);
}

void kernel_allow_open_files(size_t count)
{
    /* A second recorder wants as many, and the rest of the program some. */
    enum { RECORDERS = 2, OTHER_FILES = 768 };
    rlim_t wanted = RECORDERS * count + OTHER_FILES;
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) < 0 || limit.rlim_cur >= wanted)
        return;
    limit.rlim_cur = MIN_OF(wanted, limit.rlim_max);
    setrlimit(RLIMIT_NOFILE, &limit);
}

static void add_children(pid_t pid, pid_t thread, struct pid_list *family)
{
    AUTO_FREE char *name = xasprintf("task/%d/children", thread);
    AUTO_BUFFER text = {0};

    procfs_read(pid, name, &text);

    char *at = text.data;

    for (long child; at && (child = strtol(at, &at, 10)) > 0;)
        pid_list_add(family, (pid_t)child);
}

void kernel_add_descendants(struct pid_list *family)
{
    if (!file_exists("/proc/thread-self/children")) {
        proctree_add_descendants(family);
        return;
    }
    for (size_t i = 0; i < family->count; i++) {
        AUTO_PID_LIST threads = {0};

        kernel_list_threads(family->pids[i], &threads);
        for (size_t j = 0; j < threads.count; j++)
            add_children(family->pids[i], threads.pids[j], family);
    }
}
