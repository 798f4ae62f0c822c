/* Servers whose state is a folder. Each reset starts the server again, on a copy of the seed's. */
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "replay/dependency/server/server.h"
#include "util/clock.h"
#include "util/file.h"

#define STOP_GRACE_NS NS_PER_SECOND

/* Redis accepts connections while it still loads its data, and answers them with an error. */
static int probe_redis(struct server *server, struct error *err)
{
    char answer[sizeof("+PONG")] = "";
    int fd = address_connect(&server->address);

    if (fd >= 0 && send(fd, "PING\r\n", strlen("PING\r\n"), MSG_NOSIGNAL) > 0)
        recv(fd, answer, strlen("+PONG"), MSG_WAITALL);
    if (fd >= 0)
        close(fd);
    return strcmp(answer, "+PONG") == 0 ? 0 : error_set(err, "Redis does not answer PING");
}

/* With a save point, however far off, Redis writes its data when it gets SIGTERM. */
static int start_redis(struct server *server, const char *folder, bool is_seed, struct error *err)
{
    AUTO_FREE char *port = xasprintf("%d", server->address.port);
    const char *const argv[] = {
        server->program,          "--bind", "127.0.0.1", "--port", port, "--dir", folder, "--save",
        is_seed ? "86400 1" : "", NULL};

    if (folder_make(folder, err) < 0 || server_start_program(server, argv, err) < 0)
        return -1;
    return server_await(server, probe_redis, err);
}

static int start(struct server *server, const char *folder, bool is_seed, struct error *err)
{
    if (server_choose_port(server, err) < 0)
        return -1;
    server->seed = server->live = server->address;
    if (!server->run)
        return start_redis(server, folder, is_seed, err);
    return server_start_command(server, folder, err) < 0 ? -1 : server_await(server, NULL, err);
}

static void stop(struct server *server, int64_t grace_ns)
{
    if (server->process && grace_ns > 0)
        process_stop(server->process, SIGTERM, grace_ns);
    process_free(server->process);
    server->process = NULL;
}

static int open_server(struct server *server, struct error *err)
{
    if (server_make_folder(server, err) < 0)
        return -1;
    return start(server, server_path(server, "seed"), true, err);
}

static int keep_seed(struct server *server, struct error *err UNUSED)
{
    stop(server, server->ready_timeout_ns);
    return 0;
}

static int reset(struct server *server, struct error *err)
{
    const char *live = server_path(server, "live");
    const struct process_spec copy = {
        .argv = (const char *[]){"cp", "-a", server_path(server, "seed"), live, NULL}};

    stop(server, server->run ? STOP_GRACE_NS : 0);
    if (folder_remove(live, err) < 0 ||
        process_run(&copy, server->command_timeout_ns, NULL, err) < 0)
        return -1;
    return start(server, live, false, err);
}

static int find_redis(struct server *server, struct error *err)
{
    return server_find_program(server, (const char *[]){"redis-server", "valkey-server", NULL},
                               "redis-server", &server->program, err);
}

const struct server_type command_server = {
    .open = open_server, .keep_seed = keep_seed, .reset = reset};
const struct server_type redis_server = {
    .find_programs = find_redis, .open = open_server, .keep_seed = keep_seed, .reset = reset};
