#include "record/sampler/kernel.h"

#include <ctype.h>
#include <dirent.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <unistd.h>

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

void kernel_add_children(pid_t pid, pid_t thread, struct pid_list *tree)
{
    AUTO_FREE char *name = xasprintf("task/%d/children", thread);
    AUTO_BUFFER text = {0};

    procfs_read(pid, name, &text);

    char *at = text.data;

    for (long child; at && (child = strtol(at, &at, 10)) > 0;)
        pid_list_add(tree, (pid_t)child);
}

bool kernel_lists_children(void)
{
    return file_exists("/proc/thread-self/children");
}

void kernel_add_descendants(struct pid_list *tree)
{
    if (!kernel_lists_children()) {
        proctree_add_descendants(tree);
        return;
    }
    for (size_t i = 0; i < tree->count; i++) {
        AUTO_PID_LIST threads = {0};

        kernel_list_threads(tree->pids[i], &threads);
        for (size_t j = 0; j < threads.count; j++)
            kernel_add_children(tree->pids[i], threads.pids[j], tree);
    }
}

size_t kernel_read_memory(pid_t pid, uint64_t address, void *out, size_t size)
{
    ssize_t got = process_vm_readv(pid, &(struct iovec){out, size}, 1,
                                   &(struct iovec){(void *)address, size}, 1, 0);

    return got > 0 ? (size_t)got : 0;
}

void kernel_list_online_cpus(struct cpu_list *cpus)
{
    AUTO_BUFFER text = {0};
    struct error ignored;

    if (file_read("/sys/devices/system/cpu/online", &text, &ignored) < 0 || !text.length)
        buffer_printf(&text, "0-%ld", sysconf(_SC_NPROCESSORS_CONF) - 1);
    /* The list reads like "0-3,8,10-11". */
    for (char *at = text.data; isdigit((unsigned char)*at); at += *at == ',') {
        long first = strtol(at, &at, 10);
        long last = *at == '-' ? strtol(at + 1, &at, 10) : first;

        for (long number = first; number <= last; number++)
            *ARRAY_PUSH(cpus->numbers, cpus->count, cpus->capacity) = (int)number;
    }
}
