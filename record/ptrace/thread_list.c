#include "record/ptrace/thread_list.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "record/sampler/kernel.h"
#include "util/alloc.h"
#include "util/clock.h"

/* Reading a process's clocks visits each of its threads. */
#define SPLIT_AGE_NS (2 * NS_PER_MS)

enum { SHORT_LINE = 128 };

/* The kernel's CPU clocks of a process, of which libc offers only the scheduler's. */
enum cpu_clock { CPU_CLOCK_TOTAL, CPU_CLOCK_USER, CPU_CLOCK_SCHEDULER };

static bool read_clock(pid_t pid, enum cpu_clock clock, int64_t *time_ns)
{
    struct timespec used;

    if (clock_gettime((clockid_t)(~(unsigned)pid << 3 | clock), &used) < 0)
        return false;
    *time_ns = used.tv_sec * NS_PER_SECOND + used.tv_nsec;
    return true;
}

static bool read_split(struct member *member)
{
    return read_clock(member->pid, CPU_CLOCK_USER, &member->latest.user_ns) &&
           read_clock(member->pid, CPU_CLOCK_TOTAL, &member->latest.total_ns) &&
           read_clock(member->pid, CPU_CLOCK_SCHEDULER, &member->latest.exact_ns);
}

static void add_use(struct cpu_split *sum, const struct member *member)
{
    sum->user_ns += member->latest.user_ns - member->first.user_ns;
    sum->total_ns += member->latest.total_ns - member->first.total_ns;
    sum->exact_ns += member->latest.exact_ns - member->first.exact_ns;
}

struct member *thread_list_find_member(const struct thread_list *thread_list, pid_t pid)
{
    for (size_t i = 0; i < thread_list->member_count; i++)
        if (thread_list->members[i].pid == pid)
            return &thread_list->members[i];
    return NULL;
}

static void add_members(struct thread_list *thread_list, const struct pid_list *pids)
{
    for (size_t i = 0; i < pids->count; i++)
        if (!thread_list_find_member(thread_list, pids->pids[i]))
            *ARRAY_PUSH(thread_list->members, thread_list->member_count,
                        thread_list->member_capacity) = (struct member){.pid = pids->pids[i]};
}

static void drop_ended_members(struct thread_list *thread_list)
{
    size_t kept = 0;

    for (size_t i = 0; i < thread_list->member_count; i++) {
        if (read_split(&thread_list->members[i]))
            thread_list->members[kept++] = thread_list->members[i];
        else
            add_use(&thread_list->of_ended, &thread_list->members[i]);
    }
    thread_list->member_count = kept;
}

static int by_id(const void *left, const void *right)
{
    return ((const struct watched_thread *)left)->id - ((const struct watched_thread *)right)->id;
}

struct watched_thread *thread_list_find_thread(const struct thread_list *thread_list, pid_t id)
{
    struct watched_thread key = {.id = id};

    return thread_list->thread_count
               ? bsearch(&key, thread_list->threads, thread_list->thread_count, sizeof(key), by_id)
               : NULL;
}

static int open_thread_file(pid_t pid, pid_t id, const char *name)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/task/%d/%s", pid, id, name);

    return open(path, O_RDONLY | O_CLOEXEC);
}

/* One that was known moves over with its open files. */
static struct watched_thread watch_thread(struct thread_list *thread_list, pid_t pid, pid_t id)
{
    struct watched_thread *known = thread_list_find_thread(thread_list, id);

    if (known && known->fd >= 0) {
        struct watched_thread moved = *known;

        known->fd = known->history_fd = -1;
        return moved;
    }
    return (struct watched_thread){id, pid, open_thread_file(pid, id, thread_list->file_name),
                                   open_thread_file(pid, id, "schedstat")};
}

static void release_threads(struct thread_list *thread_list)
{
    for (size_t i = 0; i < thread_list->thread_count; i++) {
        if (thread_list->threads[i].fd >= 0)
            close(thread_list->threads[i].fd);
        if (thread_list->threads[i].history_fd >= 0)
            close(thread_list->threads[i].history_fd);
    }
    free(thread_list->threads);
}

/* A dormant thread has started none, and asking hundreds of them would hold up sampling. */
static void add_children(struct thread_list *thread_list, const struct watched_thread *thread)
{
    AUTO_PID_LIST children = {0};

    if (!thread->is_dormant)
        kernel_add_children(thread->pid, thread->id, &children);
    add_members(thread_list, &children);
}

static void update_threads(struct thread_list *thread_list, bool finds_children)
{
    struct watched_thread *threads = NULL;
    size_t count = 0;
    size_t capacity = 0;

    for (size_t i = 0; i < thread_list->member_count; i++) {
        AUTO_PID_LIST ids = {0};

        kernel_list_threads(thread_list->members[i].pid, &ids);
        kernel_allow_open_files(2 * (count + ids.count));
        for (size_t j = 0; j < ids.count; j++) {
            *ARRAY_PUSH(threads, count, capacity) =
                watch_thread(thread_list, thread_list->members[i].pid, ids.pids[j]);
            if (finds_children)
                add_children(thread_list, &threads[count - 1]);
        }
    }
    if (count)
        qsort(threads, count, sizeof(*threads), by_id);
    release_threads(thread_list);
    thread_list->threads = threads;
    thread_list->thread_count = count;
}

void thread_list_init(struct thread_list *thread_list, const struct pid_list *pids,
                      const char *file_name)
{
    *thread_list = (struct thread_list){.file_name = file_name,
                                        .load_fd = open("/proc/loadavg", O_RDONLY | O_CLOEXEC)};
    add_members(thread_list, pids);
    drop_ended_members(thread_list);
    for (size_t i = 0; i < thread_list->member_count; i++)
        thread_list->members[i].first = thread_list->members[i].latest;
    update_threads(thread_list, false);
}

void thread_list_release(struct thread_list *thread_list)
{
    if (thread_list->file_name && thread_list->load_fd >= 0)
        close(thread_list->load_fd);
    release_threads(thread_list);
    free(thread_list->members);
    *thread_list = (struct thread_list){0};
}

void thread_list_update(struct thread_list *thread_list)
{
    AUTO_PID_LIST tree = {0};

    drop_ended_members(thread_list);
    if (!kernel_lists_children()) {
        for (size_t i = 0; i < thread_list->member_count; i++)
            pid_list_add(&tree, thread_list->members[i].pid);
        proctree_add_descendants(&tree);
        add_members(thread_list, &tree);
    }
    update_threads(thread_list, true);
}

void thread_list_note_cpu(struct thread_list *thread_list, pid_t pid)
{
    struct member *member = thread_list_find_member(thread_list, pid);
    int64_t now_ns = clock_now_ns();

    if (member && now_ns - member->split_read_ns >= SPLIT_AGE_NS && read_split(member))
        member->split_read_ns = now_ns;
}

struct cpu_split thread_list_cpu_split(struct thread_list *thread_list)
{
    drop_ended_members(thread_list);

    struct cpu_split sum = thread_list->of_ended;

    for (size_t i = 0; i < thread_list->member_count; i++)
        add_use(&sum, &thread_list->members[i]);
    return sum;
}

static bool read_anew(int fd, char *text, size_t size)
{
    ssize_t length = pread(fd, text, size - 1, 0);

    text[MAX_OF(length, 0)] = '\0';
    return length > 0;
}

bool watched_thread_read(const struct watched_thread *thread, char *text, size_t size)
{
    return read_anew(thread->fd, text, size);
}

/* Of a short line of numbers; 0 if it cannot be read. */
static void read_first_and_last(int fd, uint64_t *first, uint64_t *last)
{
    char text[SHORT_LINE];
    const char *space = read_anew(fd, text, sizeof(text)) ? strrchr(text, ' ') : NULL;

    *first = strtoull(text, NULL, 10);
    *last = space ? strtoull(space, NULL, 10) : 0;
}

bool thread_list_may_have_grown(struct thread_list *thread_list)
{
    uint64_t before = thread_list->newest_pid;
    uint64_t load = 0;

    read_first_and_last(thread_list->load_fd, &load, &thread_list->newest_pid);
    return thread_list->newest_pid != before;
}

struct run_history watched_thread_history(const struct watched_thread *thread)
{
    struct run_history history;

    read_first_and_last(thread->history_fd, &history.run_ns, &history.switches);
    return history;
}

bool watched_thread_has_rested(const struct watched_thread *thread, struct run_history now)
{
    return now.switches && now.switches == thread->at_rest.switches &&
           now.run_ns == thread->at_rest.run_ns;
}
