#include "record/sampler/launcher.h"

#include <stdlib.h>
#include <string.h>

#include "util/procfs.h"
#include "util/text.h"

int launcher_count_execs(const struct record_settings *settings)
{
    if (!settings->is_whole_run)
        return 0;
    return settings->is_replay ? 2 : 1;
}

static int execs_left(const struct launcher *launcher, pid_t pid)
{
    uint32_t number = intern_find(&launcher->pids, &pid, sizeof(pid));

    return number == INTERN_ABSENT ? 0 : launcher->execs_left[number];
}

static void set_execs_left(struct launcher *launcher, pid_t pid, int execs)
{
    if (execs == execs_left(launcher, pid))
        return;

    uint32_t number = intern_add(&launcher->pids, &pid, sizeof(pid));

    launcher->execs_left = array_reserve(launcher->execs_left, &launcher->capacity, number + 1,
                                         sizeof(*launcher->execs_left));
    launcher->execs_left[number] = execs;
}

/* Our copy keeps the name of the supervisor that forked it. */
static bool is_before_first_exec(pid_t pid)
{
    AUTO_BUFFER name = {0};

    procfs_read(pid, "comm", &name);
    return text_equal(buffer_text(&name), "profduel-watch\n");
}

void launcher_init(struct launcher *launcher, const struct pid_list *pids, int execs)
{
    *launcher = (struct launcher){0};
    for (size_t i = 0; execs && i < pids->count; i++)
        if (is_before_first_exec(pids->pids[i]))
            set_execs_left(launcher, pids->pids[i], execs);
}

void launcher_release(struct launcher *launcher)
{
    intern_release(&launcher->pids);
    free(launcher->execs_left);
    *launcher = (struct launcher){0};
}

void launcher_note_fork(struct launcher *launcher, pid_t parent, pid_t child)
{
    set_execs_left(launcher, child, execs_left(launcher, parent));
}

void launcher_note_exec(struct launcher *launcher, pid_t pid)
{
    set_execs_left(launcher, pid, MAX_OF(execs_left(launcher, pid) - 1, 0));
}

bool launcher_has(const struct launcher *launcher, pid_t pid)
{
    return execs_left(launcher, pid) > 0;
}

/* In the middle of an exec there is no command line. */
static bool may_be_shell(pid_t pid)
{
    static const char shell[] = "/bin/sh\0-c";
    AUTO_BUFFER words = {0};

    procfs_read(pid, "cmdline", &words);
    return words.length == 0 ||
           (words.length > sizeof(shell) && memcmp(words.data, shell, sizeof(shell)) == 0);
}

bool launcher_is_running_in(const struct launcher *launcher, pid_t pid)
{
    int execs = execs_left(launcher, pid);
    struct procfs_stat stat;

    if (execs > 0)
        return is_before_first_exec(pid) || (execs > 1 && may_be_shell(pid));
    /* The shell's child is a copy of it until its exec. */
    return launcher->pids.count && procfs_read_stat(&stat, pid) &&
           execs_left(launcher, stat.parent) > 1 && may_be_shell(stat.parent) && may_be_shell(pid);
}
