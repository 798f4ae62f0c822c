#include "profile/record/runtime/procfs.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/file.h"
#include "util/text.h"

#define TCP_LISTENING "0A"

void procfs_read(pid_t pid, const char *name, struct buffer *out)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/%s", pid, name);
    struct error ignored;

    file_read(path, out, &ignored);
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

char *procfs_variable(pid_t pid, const char *name)
{
    AUTO_FREE char *prefix = xasprintf("%s=", name);
    AUTO_BUFFER entries = {0};

    procfs_read(pid, "environ", &entries);
    for (size_t at = 0; at < entries.length; at += strlen(entries.data + at) + 1) {
        const char *value = text_after(entries.data + at, prefix);

        if (value)
            return xstrdup(value);
    }
    return NULL;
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

int64_t procfs_system_ns(pid_t pid)
{
    /* Counted from the field after the command's name, which may itself hold spaces. */
    enum { OWN_FIELD = 12, CHILDREN_FIELD = 14 };
    AUTO_BUFFER line = {0};
    int64_t ticks = 0;

    procfs_read(pid, "stat", &line);

    const char *space = strrchr(buffer_text(&line), ')');

    for (int field = 0; space && field <= CHILDREN_FIELD && (space = strchr(space + 1, ' '));
         field++)
        if (field == OWN_FIELD || field == CHILDREN_FIELD)
            ticks += strtoll(space, NULL, 10);
    return ticks * (NS_PER_SECOND / sysconf(_SC_CLK_TCK));
}

bool procfs_catches(pid_t pid, int signal_number)
{
    return status_number(pid, "SigCgt", 16) >> (signal_number - 1) & 1;
}

static void add_own_listeners(char *table, const struct strlist *open_files, struct strlist *ports)
{
    for (char *line; (line = strsep(&table, "\n"));) {
        char port[8];
        char state[4];
        char inode[24];

        if (sscanf(line, "%*s %*[^:]:%7s %*s %3s %*s %*s %*s %*s %*s %23s", port, state, inode) !=
                3 ||
            !text_equal(state, TCP_LISTENING))
            continue;

        AUTO_FREE char *socket_name = xasprintf("socket:[%s]", inode);

        if (strlist_has(open_files, socket_name))
            strlist_addf_once(ports, "%lu", strtoul(port, NULL, 16));
    }
}

void procfs_listening_ports(pid_t pid, struct strlist *ports)
{
    AUTO_FREE char *folder = xasprintf("/proc/%d/fd", pid);
    AUTO_STRLIST links = {0};
    AUTO_STRLIST open_files = {0};
    AUTO_BUFFER table = {0};
    struct error ignored;

    folder_list(folder, &links, &ignored);
    for (size_t i = 0; i < links.count; i++)
        strlist_take(&open_files, read_link(links.items[i]));
    procfs_read(pid, "net/tcp", &table);
    procfs_read(pid, "net/tcp6", &table);
    add_own_listeners(table.data, &open_files, ports);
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
