#include "profile/record/ptrace/roster.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "profile/record/kernel.h"
#include "util/alloc.h"
#include "util/clock.h"

enum { SHORT_LINE = 128 };

/* The kernel's CPU clocks of a process, of which libc offers only the scheduler's. */
enum cpu_clock { CPU_CLOCK_TOTAL, CPU_CLOCK_USER };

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
           read_clock(member->pid, CPU_CLOCK_TOTAL, &member->latest.total_ns);
}

static void add_use(struct cpu_split *sum, const struct member *member)
{
    sum->user_ns += member->latest.user_ns - member->first.user_ns;
    sum->total_ns += member->latest.total_ns - member->first.total_ns;
}

struct member *roster_find_member(const struct roster *roster, pid_t pid)
{
    for (size_t i = 0; i < roster->member_count; i++)
        if (roster->members[i].pid == pid)
            return &roster->members[i];
    return NULL;
}

static void add_members(struct roster *roster, const struct pid_list *pids)
{
    for (size_t i = 0; i < pids->count; i++)
        if (!roster_find_member(roster, pids->pids[i]))
            *ARRAY_PUSH(roster->members, roster->member_count, roster->member_capacity) =
                (struct member){.pid = pids->pids[i]};
}

static void drop_ended_members(struct roster *roster)
{
    size_t kept = 0;

    for (size_t i = 0; i < roster->member_count; i++) {
        if (read_split(&roster->members[i]))
            roster->members[kept++] = roster->members[i];
        else
            add_use(&roster->of_ended, &roster->members[i]);
    }
    roster->member_count = kept;
}

static int by_id(const void *left, const void *right)
{
    return ((const struct watched_thread *)left)->id - ((const struct watched_thread *)right)->id;
}

struct watched_thread *roster_find_thread(const struct roster *roster, pid_t id)
{
    struct watched_thread key = {.id = id};

    return roster->thread_count
               ? bsearch(&key, roster->threads, roster->thread_count, sizeof(key), by_id)
               : NULL;
}

static int open_thread_file(pid_t pid, pid_t id, const char *name)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/task/%d/%s", pid, id, name);

    return open(path, O_RDONLY | O_CLOEXEC);
}

/* One that was known moves over with its open files. */
static struct watched_thread watch_thread(struct roster *roster, pid_t pid, pid_t id)
{
    struct watched_thread *known = roster_find_thread(roster, id);

    if (known && known->fd >= 0) {
        struct watched_thread moved = *known;

        known->fd = known->history_fd = -1;
        return moved;
    }
    return (struct watched_thread){id, pid, open_thread_file(pid, id, roster->file_name),
                                   open_thread_file(pid, id, "schedstat")};
}

static void release_threads(struct roster *roster)
{
    for (size_t i = 0; i < roster->thread_count; i++) {
        if (roster->threads[i].fd >= 0)
            close(roster->threads[i].fd);
        if (roster->threads[i].history_fd >= 0)
            close(roster->threads[i].history_fd);
    }
    free(roster->threads);
}

static void update_threads(struct roster *roster)
{
    struct watched_thread *threads = NULL;
    size_t count = 0;
    size_t capacity = 0;

    for (size_t i = 0; i < roster->member_count; i++) {
        AUTO_PID_LIST ids = {0};

        kernel_list_threads(roster->members[i].pid, &ids);
        kernel_allow_open_files(2 * (count + ids.count));
        for (size_t j = 0; j < ids.count; j++)
            *ARRAY_PUSH(threads, count, capacity) =
                watch_thread(roster, roster->members[i].pid, ids.pids[j]);
    }
    if (count)
        qsort(threads, count, sizeof(*threads), by_id);
    release_threads(roster);
    roster->threads = threads;
    roster->thread_count = count;
}

void roster_init(struct roster *roster, const struct pid_list *pids, const char *file_name)
{
    *roster = (struct roster){.file_name = file_name,
                              .load_fd = open("/proc/loadavg", O_RDONLY | O_CLOEXEC)};
    add_members(roster, pids);
    drop_ended_members(roster);
    for (size_t i = 0; i < roster->member_count; i++)
        roster->members[i].first = roster->members[i].latest;
    update_threads(roster);
}

void roster_release(struct roster *roster)
{
    if (roster->file_name && roster->load_fd >= 0)
        close(roster->load_fd);
    release_threads(roster);
    free(roster->members);
    *roster = (struct roster){0};
}

void roster_update(struct roster *roster)
{
    AUTO_PID_LIST family = {0};

    drop_ended_members(roster);
    for (size_t i = 0; i < roster->member_count; i++)
        pid_list_add(&family, roster->members[i].pid);
    kernel_add_descendants(&family);
    add_members(roster, &family);
    update_threads(roster);
}

struct cpu_split roster_cpu_split(struct roster *roster)
{
    drop_ended_members(roster);

    struct cpu_split sum = roster->of_ended;

    for (size_t i = 0; i < roster->member_count; i++)
        add_use(&sum, &roster->members[i]);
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

bool roster_may_have_grown(struct roster *roster)
{
    uint64_t before = roster->newest_pid;
    uint64_t load = 0;

    read_first_and_last(roster->load_fd, &load, &roster->newest_pid);
    return roster->newest_pid != before;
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
