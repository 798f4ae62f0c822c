#include "record/runtime/node_attach.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "util/clock.h"
#include "util/embed.h"
#include "util/file.h"
#include "util/process.h"
#include "util/procfs.h"
#include "util/sockets.h"
#include "util/text.h"

#define USUAL_INSPECTOR_PORT "9229"
#define OPEN_TIMEOUT_NS (5 * NS_PER_SECOND)
#define EVALUATE_TIMEOUT_NS (20 * NS_PER_SECOND)
#define POLL_NS (10 * NS_PER_MS)

EMBED_TEXT(node_attach_script, "record/runtime/node_attach.js");

static bool shares_our_network(pid_t pid)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/ns/net", pid);
    struct stat theirs;
    struct stat ours;

    return stat(path, &theirs) == 0 && stat("/proc/self/ns/net", &ours) == 0 &&
           theirs.st_ino == ours.st_ino;
}

/* The usual port, or one that is new; else NULL. */
static char *find_inspector(pid_t pid, const struct strlist *known)
{
    AUTO_STRLIST ports = {0};

    sockets_list_ports(pid, &ports);
    for (size_t i = 0; i < ports.count; i++)
        if (text_equal(ports.items[i], USUAL_INSPECTOR_PORT) || !strlist_has(known, ports.items[i]))
            return xstrdup(ports.items[i]);
    return NULL;
}

static int evaluate(pid_t pid, const char *port, const char *source, enum node_moment moment,
                    const char *folder, struct error *err)
{
    AUTO_FREE char *our_node = path_find_program("node");
    AUTO_FREE char *their_node = xasprintf("/proc/%d/exe", pid);
    AUTO_FREE char *script_path = path_join(folder, "attach.cjs");
    AUTO_FREE char *source_path = path_join(folder, "attach-source.js");
    AUTO_STRLIST environment = {0};
    const char *const argv[] = {
        our_node ? our_node : their_node,         script_path, port, source_path,
        moment == NODE_AT_ONCE ? "now" : "later", NULL};
    struct process_spec spec = {.argv = argv, .environment = &environment};

    strlist_add(&environment, "NODE_OPTIONS");
    if (file_write(script_path, node_attach_script, strlen(node_attach_script), err) < 0 ||
        file_write(source_path, source, strlen(source), err) < 0)
        return -1;
    return process_run(&spec, EVALUATE_TIMEOUT_NS, NULL, err);
}

/* Gives the port of the process's inspector, to be freed. */
static int open_inspector(pid_t pid, const struct strlist *known, char **port, struct error *err)
{
    int64_t deadline = clock_now_ns() + OPEN_TIMEOUT_NS;

    if (!shares_our_network(pid)) {
        error_set(err, "its inspector would be in another network namespace");
        return error_hint(err, "run profduel inside the container, or under `nsenter -n -t %d`",
                          pid);
    }
    if ((*port = find_inspector(pid, known)))
        return 0;
    if (!procfs_catches(pid, SIGUSR1))
        return error_set(err, "it does not take SIGUSR1, which opens Node's inspector");
    if (kill(pid, SIGUSR1) < 0)
        return error_errno(err, "cannot signal it");
    while (clock_now_ns() < deadline) {
        if (clock_sleep(POLL_NS, err) < 0)
            return -1;
        if ((*port = find_inspector(pid, known)))
            return 0;
    }
    error_set(err, "it did not open its inspector on SIGUSR1");
    return error_hint(err, "port " USUAL_INSPECTOR_PORT " may be taken, or the service handles "
                           "SIGUSR1 itself");
}

int node_attach(pid_t pid, const struct strlist *known_ports, const char *source,
                enum node_moment moment, const char *folder, struct error *err)
{
    /* All the inspectors of a host open the same port, so instances take turns. */
    static pthread_mutex_t port_lock = PTHREAD_MUTEX_INITIALIZER;
    AUTO_FREE char *port = NULL;

    pthread_mutex_lock(&port_lock);

    bool failed = open_inspector(pid, known_ports, &port, err) < 0 ||
                  evaluate(pid, port, source, moment, folder, err) < 0;

    pthread_mutex_unlock(&port_lock);
    return failed ? -1 : 0;
}
