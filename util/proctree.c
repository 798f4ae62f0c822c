#include "util/proctree.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/file.h"
#include "util/units.h"

/* Numbered as in proc(5). */
enum {
    STAT_STATE = 3,
    STAT_PARENT = 4,
    STAT_CHILD_USER = 16,
    STAT_CHILD_SYSTEM = 17,
    STAT_THREADS = 20
};

struct stat_line {
    char state;
    long long fields[STAT_THREADS + 1];
};

struct kinship {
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

static bool read_proc_file(pid_t pid, const char *name, struct buffer *text)
{
    char path[64];
    struct error ignored;

    snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
    return file_read(path, text, &ignored) == 0;
}

static bool read_stat(pid_t pid, struct stat_line *line)
{
    AUTO_BUFFER text = {0};
    /* The command's name may hold spaces and parentheses. */
    char *at = read_proc_file(pid, "stat", &text) ? strrchr(text.data, ')') : NULL;

    if (!at || strlen(at) < 4)
        return false;
    line->state = at[2];
    at += 3;
    for (size_t field = STAT_STATE + 1; field < ARRAY_LEN(line->fields); field++)
        line->fields[field] = strtoll(at, &at, 10);
    return true;
}

void proctree_add_descendants(struct pid_list *list)
{
    AUTO_FREE struct kinship *all = NULL;
    size_t count = 0;
    size_t capacity = 0;
    /* Not every kernel is built with /proc/PID/task/TID/children. */
    DIR *proc = opendir("/proc");

    if (!proc)
        return;
    for (const struct dirent *entry; (entry = readdir(proc));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        struct stat_line line;

        if (pid > 0 && read_stat(pid, &line))
            *ARRAY_PUSH(all, count, capacity) =
                (struct kinship){pid, (pid_t)line.fields[STAT_PARENT]};
    }
    closedir(proc);
    for (size_t known = 0; known < list->count; known++)
        for (size_t i = 0; i < count; i++)
            if (all[i].parent == list->pids[known])
                pid_list_add(list, all[i].pid);
}

bool proctree_is_alive(pid_t pid)
{
    struct stat_line line;

    /* A process whose first thread has left shows as a zombie while the others run. */
    return read_stat(pid, &line) && (!strchr("ZX", line.state) || line.fields[STAT_THREADS] > 1);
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
    int64_t tick_ns = NS_PER_SECOND / sysconf(_SC_CLK_TCK);
    int64_t sum = 0;

    for (size_t i = 0; i < list->count; i++) {
        struct stat_line line;

        sum += proctree_own_cpu_ns(list->pids[i]);
        if (read_stat(list->pids[i], &line))
            sum += (line.fields[STAT_CHILD_USER] + line.fields[STAT_CHILD_SYSTEM]) * tick_ns;
    }
    return sum;
}

int64_t proctree_peak_resident_bytes(const struct pid_list *list)
{
    static const char key[] = "\nVmHWM:";
    int64_t sum = 0;

    for (size_t i = 0; i < list->count; i++) {
        AUTO_BUFFER text = {0};
        const char *line =
            read_proc_file(list->pids[i], "status", &text) ? strstr(text.data, key) : NULL;

        if (line)
            sum += strtoll(line + strlen(key), NULL, 10) * 1024;
    }
    return sum;
}
