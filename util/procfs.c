#include "util/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/file.h"
#include "util/text.h"

/* Numbered as in proc(5). */
enum {
    STAT_PARENT = 4,
    STAT_SYSTEM = 15,
    STAT_CHILD_USER = 16,
    STAT_CHILD_SYSTEM = 17,
    STAT_THREADS = 20,
    STAT_PROCESSOR = 39
};
enum { KIB = 1024 };

void procfs_read(pid_t pid, const char *name, struct buffer *out)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/%s", pid, name);
    struct error ignored;

    file_read(path, out, &ignored);
}

bool procfs_parse_stat(struct procfs_stat *stat, const char *text)
{
    /* The command's name may hold spaces and parentheses. */
    char *at = strrchr(text, ')');
    int64_t tick_ns = NS_PER_SECOND / sysconf(_SC_CLK_TCK);
    int64_t fields[STAT_PROCESSOR + 1];

    if (!at || strlen(at) < strlen(") S"))
        return false;

    char state = at[strlen(") ")];

    at += strlen(") S");
    for (size_t field = STAT_PARENT; field < ARRAY_LEN(fields); field++)
        fields[field] = strtoll(at, &at, 10);
    *stat = (struct procfs_stat){
        .state = state,
        .parent = (pid_t)fields[STAT_PARENT],
        .cpu = (int)fields[STAT_PROCESSOR],
        .threads = fields[STAT_THREADS],
        .system_ns = fields[STAT_SYSTEM] * tick_ns,
        .reaped_user_ns = fields[STAT_CHILD_USER] * tick_ns,
        .reaped_system_ns = fields[STAT_CHILD_SYSTEM] * tick_ns,
    };
    return true;
}

bool procfs_read_stat(struct procfs_stat *stat, pid_t pid)
{
    AUTO_BUFFER text = {0};

    procfs_read(pid, "stat", &text);
    return procfs_parse_stat(stat, buffer_text(&text));
}

static char *read_link(const char *path)
{
    char target[PATH_MAX];
    ssize_t length = readlink(path, target, sizeof(target));

    return length > 0 ? xstrndup(target, (size_t)length) : xstrdup("");
}

char *procfs_program_name(pid_t pid)
{
    AUTO_FREE char *link = xasprintf("/proc/%d/exe", pid);
    AUTO_FREE char *path = read_link(link);
    const char *name = path_name(path);

    /* The kernel appends " (deleted)" once a deploy has replaced the file. */
    return xstrndup(name, strcspn(name, " "));
}

const char *procfs_find_variable(const struct buffer *entries, const char *name)
{
    for (size_t at = 0; at < entries->length; at += strlen(entries->data + at) + 1) {
        const char *rest = text_after(entries->data + at, name);

        if (rest && *rest == '=')
            return rest + 1;
    }
    return NULL;
}

char *procfs_variable(pid_t pid, const char *name)
{
    AUTO_BUFFER entries = {0};

    procfs_read(pid, "environ", &entries);

    const char *value = procfs_find_variable(&entries, name);

    return value ? xstrdup(value) : NULL;
}

bool procfs_is_hidden(pid_t pid)
{
    static const char *const names[] = {"environ", "root/"};

    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        AUTO_FREE char *path = xasprintf("/proc/%d/%s", pid, names[i]);
        int fd = open(path, O_RDONLY | O_CLOEXEC);

        if (fd < 0 && errno == EACCES)
            return true;
        if (fd >= 0)
            close(fd);
    }
    return false;
}

/* The last number on that line of the status file, or 0. */
static unsigned long long status_number(pid_t pid, const char *field, int base)
{
    AUTO_FREE char *heading = xasprintf("\n%s:\t", field);
    AUTO_BUFFER status = {0};

    procfs_read(pid, "status", &status);

    const char *line = strstr(buffer_text(&status), heading);

    if (!line)
        return 0;
    line++;
    return strtoull(memrchr(line, '\t', strcspn(line, "\n")), NULL, base);
}

pid_t procfs_parent(pid_t pid)
{
    return (pid_t)status_number(pid, "PPid", 10);
}

pid_t procfs_inner_pid(pid_t pid)
{
    pid_t inner = (pid_t)status_number(pid, "NSpid", 10);

    return inner ? inner : pid;
}

int64_t procfs_resident_bytes(pid_t pid)
{
    return (int64_t)status_number(pid, "VmRSS", 10) * KIB;
}

int64_t procfs_peak_resident_bytes(pid_t pid)
{
    return (int64_t)status_number(pid, "VmHWM", 10) * KIB;
}

bool procfs_catches(pid_t pid, int signal_number)
{
    return status_number(pid, "SigCgt", 16) >> (signal_number - 1) & 1;
}

bool procfs_list_open_files(pid_t pid, struct strlist *targets)
{
    AUTO_FREE char *folder = xasprintf("/proc/%d/fd", pid);
    AUTO_STRLIST links = {0};
    struct error ignored;

    if (folder_list(folder, &links, &ignored) < 0)
        return false;
    for (size_t i = 0; i < links.count; i++)
        strlist_take(targets, read_link(links.items[i]));
    return true;
}

char *procfs_tmp_path(pid_t pid, const char *name)
{
    AUTO_FREE char *folder = xasprintf("/proc/%d/root/tmp", pid);
    struct stat theirs;
    struct stat ours;
    bool is_shared = stat(folder, &theirs) == 0 && stat("/tmp", &ours) == 0 &&
                     theirs.st_dev == ours.st_dev && theirs.st_ino == ours.st_ino;

    /* The plain path still leads there after the process has ended. */
    return path_join(is_shared ? "/tmp" : folder, name);
}
