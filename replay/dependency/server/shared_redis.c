/*
 * A Redis that is already there. Each step is one script, which Redis runs without a break, so two
 * checks cannot take the same database. A key marks ours as taken while they hold nothing else.
 */
#include <stdlib.h>
#include <string.h>

#include "replay/dependency/server/server.h"
#include "util/text.h"

/* ARGV[1] is the database in the `url`, which is somebody's even when it is empty, like 0. */
static const char reserve_script[] =
    "local last = 0 "
    "while last < 255 and not redis.pcall('SELECT', last + 1).err do last = last + 1 end "
    "local free = {} "
    "for db = last, 1, -1 do redis.call('SELECT', db) "
    "  if #free < 2 and tostring(db) ~= ARGV[1] and redis.call('DBSIZE') == 0 then "
    "    free[#free + 1] = db end end "
    "if #free < 2 then return 'fewer than two of its databases are empty' end "
    "for _, db in ipairs(free) do "
    "  redis.call('SELECT', db) redis.call('SET', 'profduel:reserved', '') end "
    "return 'ok ' .. free[1] .. ' ' .. free[2]";

/* For these two, ARGV is the seed and the live database. */
static const char reset_script[] =
    "redis.call('SELECT', ARGV[2]) redis.call('FLUSHDB') redis.call('SELECT', ARGV[1]) "
    "redis.call('SET', 'profduel:reserved', '') "
    "for _, key in ipairs(redis.call('KEYS', '*')) do "
    "  redis.call('COPY', key, key, 'DB', ARGV[2]) end "
    "return 'ok'";
static const char clean_up_script[] =
    "for _, db in ipairs(ARGV) do redis.call('SELECT', db) redis.call('FLUSHDB') end";

static int find_programs(struct server *server, struct error *err)
{
    return server_find_program(server, (const char *[]){"redis-cli", "valkey-cli", NULL},
                               "redis-tools", &server->client, err);
}

static struct process_spec describe_script(const struct server *server, const char *script,
                                           struct strlist *argv, struct strlist *environment)
{
    const struct address *address = &server->address;
    AUTO_FREE char *port = xasprintf("%d", address->port);
    const char *const connect[] = {server->client, "-h", address->host, "-p", port};

    for (size_t i = 0; i < ARRAY_LEN(connect); i++)
        strlist_add(argv, connect[i]);
    if (text_equal(address->scheme, "rediss"))
        strlist_add(argv, "--tls");
    if (*address->user) {
        strlist_add(argv, "--user");
        strlist_add(argv, address->user);
    }
    strlist_add(argv, "EVAL");
    strlist_add(argv, script);
    strlist_add(argv, "0");
    strlist_add(argv, server->seed.path ? server->seed.path : address->path);
    if (server->live.path)
        strlist_add(argv, server->live.path);
    if (*address->password)
        strlist_addf(environment, "REDISCLI_AUTH=%s", address->password);
    return (struct process_spec){.argv = (const char *const *)argv->items,
                                 .environment = environment};
}

/* redis-cli exits with 0 after an error, and prints it like any answer. */
static int run_script(const struct server *server, const char *script, struct buffer *output,
                      struct error *err)
{
    AUTO_STRLIST argv = {0};
    AUTO_STRLIST environment = {0};
    struct process_spec spec = describe_script(server, script, &argv, &environment);

    if (process_run(&spec, server->command_timeout_ns, output, err) < 0)
        return -1;
    if (text_starts_with(buffer_text(output), "ok"))
        return 0;
    error_set(err, "Redis says: %.*s", (int)strcspn(buffer_text(output), "\n"),
              buffer_text(output));
    return error_hint(err, "a check needs Redis 6.2 or later, the password in its 'url', and four "
                           "empty databases other than 0");
}

static int open_server(struct server *server, struct error *err)
{
    AUTO_BUFFER output = {0};

    if (server_await(server, NULL, err) < 0 || run_script(server, reserve_script, &output, err) < 0)
        return -1;

    char *rest = output.data + strlen("ok");

    server->seed = server->live = server->address;
    server->seed.path = arena_printf(&server->arena, "%ld", strtol(rest, &rest, 10));
    server->live.path = arena_printf(&server->arena, "%ld", strtol(rest, &rest, 10));
    return 0;
}

static int reset(struct server *server, struct error *err)
{
    AUTO_BUFFER output = {0};

    return run_script(server, reset_script, &output, err);
}

static void clean_up(struct server *server)
{
    AUTO_STRLIST argv = {0};
    AUTO_STRLIST environment = {0};

    if (!server->seed.path)
        return;

    struct process_spec spec = describe_script(server, clean_up_script, &argv, &environment);

    server_run_to_end(&spec);
}

const struct server_type shared_redis_server = {
    .find_programs = find_programs, .open = open_server, .reset = reset, .clean_up = clean_up};
