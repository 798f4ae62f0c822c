#include "replay/load/same_cpu.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "util/affinity.h"
#include "util/file.h"
#include "util/procfs.h"

static void note_process(struct running_threads *threads, pid_t pid)
{
    AUTO_FREE char *folder = xasprintf("/proc/%d/task", pid);
    AUTO_STRLIST tasks = {0};
    struct error has_ended;

    folder_list(folder, &tasks, &has_ended);
    for (size_t i = 0; i < tasks.count && threads->count < MOST_RUNNING_THREADS; i++) {
        AUTO_FREE char *name = xasprintf("task/%s/stat", path_name(tasks.items[i]));
        AUTO_BUFFER text = {0};
        struct procfs_stat stat;

        procfs_read(pid, name, &text);
        if (procfs_parse_stat(&stat, buffer_text(&text)) && stat.state == 'R') {
            threads->ids[threads->count] = (pid_t)strtol(buffer_text(&text), NULL, 10);
            threads->cpus[threads->count++] = stat.cpu;
        }
    }
}

static void note_tree(struct running_threads *threads, const struct pid_list *tree)
{
    for (size_t i = 0; i < tree->count; i++)
        note_process(threads, tree->pids[i]);
}

void running_threads_note(struct running_threads *threads, const struct process *process,
                          struct pid_list *tree)
{
    threads->count = 0;
    note_tree(threads, tree);
    if (threads->count)
        return;
    /* Listing the tree reads all of /proc, which is too slow for every turn. */
    pid_list_release(tree);
    process_list_tree(process, tree);
    note_tree(threads, tree);
}

static bool uses_cpu(const struct running_threads *threads, int cpu)
{
    for (size_t i = 0; i < threads->count; i++)
        if (threads->cpus[i] == cpu)
            return true;
    return false;
}

void same_cpu_continue(const struct process *process, const struct running_threads *own,
                       const struct running_threads *other)
{
    struct affinity_change changes[MOST_RUNNING_THREADS + 1];
    size_t count = 0, next = 0;
    cpu_set_t elsewhere;

    memset(&elsewhere, 0xFF, sizeof(elsewhere));
    for (size_t i = 0; i < own->count; i++) {
        cpu_set_t target;

        while (next < other->count && uses_cpu(own, other->cpus[next]))
            next++;
        if (next == other->count || uses_cpu(other, own->cpus[i]))
            continue;
        CPU_ZERO(&target);
        CPU_SET((size_t)other->cpus[next], &target);
        CPU_CLR((size_t)other->cpus[next], &elsewhere);
        next++;
        count += affinity_narrow(&changes[count], own->ids[i], &target);
    }
    /* A thread that preempted us while it is pinned would pass that on to those it starts. */
    if (count)
        count += affinity_narrow(&changes[count], 0, &elsewhere);
    kill(-process_pid(process), SIGCONT);
    affinity_restore(changes, count);
}
