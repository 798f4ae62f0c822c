#include "util/proctree.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "util/clock.h"
#include "util/procfs.h"
#include "util/units.h"

struct parent_link {
    pid_t pid;
    pid_t parent;
};

void pid_list_add(struct pid_list *list, pid_t pid)
{
    if (!pid_list_has(list, pid))
        *ARRAY_PUSH(list->pids, list->count, list->capacity) = pid;
}

int pid_list_parse(struct pid_list *list, const char *text, struct error *err)
{
    AUTO_FREE char *words = xstrdup(text);
    char *rest = words;

    for (const char *word; (word = strtok_r(rest, " ,\t\r\n", &rest));) {
        int64_t pid = 0;

        if (units_parse_count(word, &pid, err) < 0 || pid > INT32_MAX ||
            !proctree_is_alive((pid_t)pid))
            return error_set(err, "'%s' is not the id of a running process", word);
        pid_list_add(list, (pid_t)pid);
    }
    return list->count ? 0 : error_set(err, "no process id is given");
}

bool pid_list_has(const struct pid_list *list, pid_t pid)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->pids[i] == pid)
            return true;
    return false;
}

void pid_list_release(struct pid_list *list)
{
    free(list->pids);
    *list = (struct pid_list){0};
}

void proctree_add_descendants(struct pid_list *list)
{
    AUTO_FREE struct parent_link *all = NULL;
    size_t count = 0;
    size_t capacity = 0;
    /* Not every kernel is built with /proc/PID/task/TID/children. */
    DIR *proc = opendir("/proc");

    if (!proc)
        return;
    for (const struct dirent *entry; (entry = readdir(proc));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        struct procfs_stat stat;

        if (pid > 0 && procfs_read_stat(&stat, pid))
            *ARRAY_PUSH(all, count, capacity) = (struct parent_link){pid, stat.parent};
    }
    closedir(proc);
    for (size_t known = 0; known < list->count; known++)
        for (size_t i = 0; i < count; i++)
            if (all[i].parent == list->pids[known])
                pid_list_add(list, all[i].pid);
}

bool proctree_is_alive(pid_t pid)
{
    struct procfs_stat stat;

    /* A process whose first thread has left shows as a zombie while the others run. */
    return procfs_read_stat(&stat, pid) && (!strchr("ZX", stat.state) || stat.threads > 1);
}

int64_t proctree_own_cpu_ns(pid_t pid)
{
    clockid_t clock = 0;
    struct timespec used;

    if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) < 0)
        return 0;
    return used.tv_sec * NS_PER_SECOND + used.tv_nsec;
}

int64_t proctree_cpu_ns(const struct pid_list *list)
{
    int64_t sum = 0;

    for (size_t i = 0; i < list->count; i++) {
        struct procfs_stat stat;

        sum += proctree_own_cpu_ns(list->pids[i]);
        if (procfs_read_stat(&stat, list->pids[i]))
            sum += stat.reaped_user_ns + stat.reaped_system_ns;
    }
    return sum;
}

int64_t proctree_peak_resident_bytes(const struct pid_list *list)
{
    int64_t sum = 0;

    for (size_t i = 0; i < list->count; i++)
        sum += procfs_peak_resident_bytes(list->pids[i]);
    return sum;
}
