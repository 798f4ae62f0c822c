#include "replay/dependency/server/server.h"

#include <openssl/rand.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/file.h"

#define POLL_NS (10 * NS_PER_MS)
#define STOP_GRACE_NS (2 * NS_PER_SECOND)
#define CLEAN_UP_NS (30 * NS_PER_SECOND)
#define NOBODY_TEXT "65534"
enum { NOBODY = 65534, DATABASE_NAME_DIGITS = 15 };

void server_release(struct server *server)
{
    if (server->type && server->type->clean_up && !server_is_installed(server))
        server->type->clean_up(server);
    /* A `run` may be a client of docker's. PostgreSQL frees its shared memory on SIGQUIT. */
    if (server->process && (server->run || server->type == &postgres_server))
        process_stop(server->process, server->run ? SIGTERM : SIGQUIT, STOP_GRACE_NS);
    process_free(server->process);
    scratch_free(server->scratch);
    strlist_release(&server->seed_variables);
    free(server->seed_summary);
    arena_release(&server->arena);
    *server = (struct server){0};
}

bool server_is_installed(const struct server *server)
{
    return !server->has_url && !server->run;
}

static char *find_program(const char *name)
{
    static const char *const folders[] = {"/usr/local/sbin", "/usr/sbin", "/usr/libexec"};
    char *path = strchr(name, '/') ? xstrdup(name) : path_find_program(name);

    for (size_t i = 0; i < ARRAY_LEN(folders) && !(path && access(path, X_OK) == 0); i++) {
        free(path);
        path = path_join(folders[i], name);
    }
    if (access(path, X_OK) == 0)
        return path;
    free(path);
    return NULL;
}

int server_find_program(struct server *server, const char *const *names, const char *package,
                        const char **path, struct error *err)
{
    for (size_t i = 0; names[i]; i++) {
        AUTO_FREE char *found = find_program(names[i]);

        *path = arena_strdup(&server->arena, found);
        if (found)
            return 0;
    }
    error_set_kind(err, ERROR_NOT_FOUND, "the program '%s' is not installed", path_name(names[0]));
    return error_hint(err, "run 'apt-get install %s'%s", package,
                      server_is_installed(server) ? ", or give the 'url' of a running server" : "");
}

static bool drops_root(const struct server *server)
{
    return geteuid() == 0 && server->installer;
}

static bool anyone_can_enter(const char *folder)
{
    AUTO_FREE char *parent = path_folder(folder);
    struct stat info;

    return stat(folder, &info) == 0 && (info.st_mode & S_IXOTH) &&
           (strcmp(parent, folder) == 0 || anyone_can_enter(parent));
}

static int hand_over(const struct server *server, const char *path, struct error *err)
{
    if (drops_root(server) && chown(path, NOBODY, NOBODY) < 0)
        return error_errno(err, "cannot hand '%s' over to the user nobody", path);
    return 0;
}

int server_make_folder(struct server *server, struct error *err)
{
    if (scratch_new(&server->scratch, err) < 0)
        return -1;

    AUTO_FREE char *parent = path_folder(scratch_path(server->scratch));

    if (drops_root(server) && !anyone_can_enter(parent)) {
        scratch_free(server->scratch);
        server->scratch = NULL;
        if (scratch_new_in(&server->scratch, "/tmp", err) < 0)
            return -1;
    }
    return hand_over(server, scratch_path(server->scratch), err);
}

const char *server_path(struct server *server, const char *name)
{
    return arena_printf(&server->arena, "%s/%s", scratch_path(server->scratch), name);
}

int server_write_file(struct server *server, const char *name, const char *text, struct error *err)
{
    const char *path = server_path(server, name);

    return file_write(path, text, strlen(text), err) < 0 ? -1 : hand_over(server, path, err);
}

int server_choose_port(struct server *server, struct error *err)
{
    if (server->has_url && !server->run)
        return 0;
    if (!server->has_url)
        server->address = address_on_loopback(server->address.scheme, 0);
    server->address.port = 0;

    int fd = socket_bind_loopback(&server->address.port);

    if (fd < 0)
        return error_errno(err, "no port on 127.0.0.1 is free");
    close(fd);
    return 0;
}

const char *server_random_digits(struct server *server, size_t digits)
{
    char *word = arena_alloc(&server->arena, digits + 1, 1);

    if (RAND_bytes((unsigned char *)word, (int)digits) != 1)
        abort();
    for (size_t i = 0; i < digits; i++)
        word[i] = (char)('0' + (unsigned char)word[i] % 10);
    return word;
}

/* Some drivers put the name into their statements. Normalising takes its digits out again. */
void server_name_databases(struct server *server)
{
    const char *word = server_random_digits(server, DATABASE_NAME_DIGITS);

    server->seed = server->live = server->address;
    server->seed.path = arena_printf(&server->arena, "profduel_%s_seed", word);
    server->live.path = arena_printf(&server->arena, "profduel_%s", word);
}

static struct process_spec describe_program(struct server *server, const char *const *argv,
                                            struct strlist *words)
{
    static const char *const as_nobody[] = {"setpriv", "--reuid=" NOBODY_TEXT,
                                            "--regid=" NOBODY_TEXT, "--clear-groups"};

    for (size_t i = 0; i < ARRAY_LEN(as_nobody) && drops_root(server); i++)
        strlist_add(words, as_nobody[i]);
    for (; *argv; argv++)
        strlist_add(words, *argv);
    return (struct process_spec){.argv = (const char *const *)words->items,
                                 .folder = scratch_path(server->scratch)};
}

int server_run_installer(struct server *server, const char *const *argv, struct error *err)
{
    AUTO_STRLIST words = {0};
    struct process_spec spec = describe_program(server, argv, &words);

    if (process_run(&spec, server->command_timeout_ns, NULL, err) < 0)
        return error_wrap(err, "%s failed", path_name(argv[0]));
    return 0;
}

int server_start_program(struct server *server, const char *const *argv, struct error *err)
{
    AUTO_STRLIST words = {0};
    struct process_spec spec = describe_program(server, argv, &words);

    spec.log_path = server_path(server, "output.log");
    return process_start(&server->process, &spec, err);
}

int server_start_command(struct server *server, const char *state_folder, struct error *err)
{
    AUTO_STRLIST environment = {0};
    const struct process_spec spec = {.script = server->run,
                                      .folder = server->folder,
                                      .environment = &environment,
                                      .log_path = server_path(server, "output.log")};

    strlist_addf(&environment, "PORT=%d", server->address.port);
    strlist_addf(&environment, "STATE_DIR=%s", state_folder);
    return folder_make(state_folder, err) < 0 ? -1 : process_start(&server->process, &spec, err);
}

static int try_server(struct server *server, int (*probe)(struct server *, struct error *),
                      struct error *err)
{
    int fd = address_connect(&server->address);

    if (fd < 0) {
        error_errno(err, "cannot connect to %s:%d", server->address.host, server->address.port);
        return error_hint(err, server->process ? "the server must listen on 127.0.0.1 at $PORT"
                                               : "check its 'url', and that the server is up");
    }
    close(fd);
    return probe ? probe(server, err) : 0;
}

int server_await(struct server *server, int (*probe)(struct server *server, struct error *err),
                 struct error *err)
{
    int64_t deadline_ns = clock_now_ns() + server->ready_timeout_ns;

    while (try_server(server, probe, err) < 0) {
        if (!server->process || err->kind == ERROR_INTERRUPTED)
            return -1;
        if (process_tree_has_ended(server->process, POLL_NS)) {
            error_set(err, "the server %s before it was ready",
                      process_describe_end(server->process).text);
            return process_attach_log(server->process, err);
        }
        if (clock_now_ns() > deadline_ns) {
            error_wrap(err, "the server was not ready within 'ready_timeout'");
            return *err->output ? -1 : process_attach_log(server->process, err);
        }
        if (interrupt_check(err) < 0)
            return -1;
    }
    return 0;
}

void server_run_to_end(const struct process_spec *spec)
{
    struct process_spec quiet = *spec;
    struct process *process = NULL;
    struct error ignored;

    quiet.log_path = "/dev/null";
    if (process_start(&process, &quiet, &ignored) == 0)
        process_has_ended(process, CLEAN_UP_NS);
    process_free(process);
}

static int open_external(struct server *server, struct error *err)
{
    server->seed = server->live = server->address;
    return server_await(server, NULL, err);
}

const struct server_type external_server = {.open = open_external};
