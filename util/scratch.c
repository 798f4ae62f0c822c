#include "util/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/file.h"

/* The pipe closes only if we die. The pause lets supervisors kill whatever still writes there. */
#define CLEANUP_SCRIPT "read -r line; sleep 0.5; chmod -R u+rwX -- \"$0\"; rm -rf -- \"$0\""

struct scratch {
    char *path;
    pid_t cleanup_pid;
    int cleanup_pipe;
};

/* The process is needed only if we are killed, so failing to start it is not an error. */
static void start_cleanup_process(struct scratch *scratch)
{
    char *argv[] = {(char[]){"sh"}, (char[]){"-c"}, (char[]){CLEANUP_SCRIPT}, scratch->path, NULL};
    char *environment[] = {(char[]){"PATH=/usr/bin:/bin"}, NULL};
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, ends[0], STDIN_FILENO);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    if (posix_spawn(&scratch->cleanup_pid, "/bin/sh", &files, &attributes, argv, environment) != 0)
        scratch->cleanup_pid = 0;
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    close(ends[0]);
    scratch->cleanup_pipe = ends[1];
}

int scratch_new(struct scratch **out, struct error *err)
{
    const char *chosen = getenv("TMPDIR");
    AUTO_FREE char *parent = path_absolute(chosen && *chosen ? chosen : "/tmp");

    return scratch_new_in(out, parent, err);
}

int scratch_new_in(struct scratch **out, const char *parent, struct error *err)
{
    char *path = path_join(parent, "profduel-XXXXXX");

    if (!mkdtemp(path)) {
        error_errno(err, "cannot make a temporary folder in '%s'", parent);
        free(path);
        return error_hint(err, "set TMPDIR to a writable folder with free space");
    }
    *out = xmalloc(sizeof(**out));
    **out = (struct scratch){.path = path, .cleanup_pipe = -1};
    start_cleanup_process(*out);
    return 0;
}

const char *scratch_path(const struct scratch *scratch)
{
    return scratch->path;
}

void scratch_free(struct scratch *scratch)
{
    struct error ignored;

    if (!scratch)
        return;
    folder_remove(scratch->path, &ignored);
    if (scratch->cleanup_pid > 0) {
        kill(scratch->cleanup_pid, SIGKILL);
        while (waitpid(scratch->cleanup_pid, NULL, 0) < 0 && errno == EINTR)
            continue;
    }
    if (scratch->cleanup_pipe >= 0)
        close(scratch->cleanup_pipe);
    free(scratch->path);
    free(scratch);
}
