/* PostgreSQL. The live database is made anew with the seed as its template. */
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "replay/dependency/protocol/sql.h"
#include "replay/dependency/server/server.h"
#include "util/file.h"
#include "util/secret.h"

enum { PASSWORD_DIGITS = 30 };

/* Debian keeps each version's programs off PATH. Its psql there is a slow wrapper. */
static int find_program(struct server *server, const char *name, const char *package,
                        const char **path, struct error *err)
{
    AUTO_FREE char *on_path = path_find_program("initdb");
    AUTO_FREE char *pattern = xasprintf("/usr/{lib/postgresql/*,pgsql-*}/bin/%s", name);
    AUTO_STRLIST found = {0};
    glob_t matches = {0};

    if (!on_path && glob(pattern, GLOB_BRACE, NULL, &matches) == 0)
        for (size_t i = 0; i < matches.gl_pathc; i++)
            strlist_add(&found, matches.gl_pathv[i]);
    globfree(&matches);
    strlist_sort(&found);
    return server_find_program(
        server, (const char *[]){found.count ? found.items[found.count - 1] : name, NULL}, package,
        path, err);
}

static int find_programs(struct server *server, struct error *err)
{
    if (server_is_installed(server) &&
        (find_program(server, "initdb", "postgresql", &server->installer, err) < 0 ||
         find_program(server, "postgres", "postgresql", &server->program, err) < 0))
        return -1;
    return find_program(server, "psql", "postgresql-client", &server->client, err);
}

/* The password goes by the environment, where other users cannot read it. */
static struct process_spec describe_psql(const struct server *server, const struct address *address,
                                         const struct strlist *commands, struct strlist *argv,
                                         struct strlist *environment)
{
    struct address shown = *address;

    shown.scheme = "postgresql";
    shown.password = "";
    shown.path = *shown.path ? shown.path : "postgres";
    strlist_add(argv, server->client);
    strlist_add(argv, "-XqAtw");
    strlist_add(argv, "--set=ON_ERROR_STOP=1");
    for (size_t i = 0; i < commands->count; i++)
        strlist_addf(argv, "--command=%s", commands->items[i]);
    strlist_take(argv, address_url(&shown));
    if (*address->password)
        strlist_addf(environment, "PGPASSWORD=%s", address->password);
    return (struct process_spec){.argv = (const char *const *)argv->items,
                                 .environment = environment};
}

static int run_commands(const struct server *server, const struct address *address,
                        const struct strlist *commands, struct buffer *output, struct error *err)
{
    AUTO_STRLIST argv = {0};
    AUTO_STRLIST environment = {0};
    struct process_spec spec = describe_psql(server, address, commands, &argv, &environment);

    return process_run(&spec, server->command_timeout_ns, output, err);
}

static int run_command(const struct server *server, const struct address *address, const char *sql,
                       struct error *err)
{
    AUTO_STRLIST commands = {0};

    strlist_add(&commands, sql);
    return run_commands(server, address, &commands, NULL, err);
}

static int probe(struct server *server, struct error *err)
{
    return run_command(server, &server->address, "SELECT", err) < 0
               ? error_wrap(err, "cannot log in")
               : 0;
}

/*
 * MD5 keeps other users of the machine out, without the milliseconds of hashing that SCRAM would
 * add to the service's own CPU for each connection. Autovacuum would run in one side's round only.
 */
static int start_installed(struct server *server, struct error *err)
{
    const char *data = server_path(server, "data");

    server->address.password = server_random_digits(server, PASSWORD_DIGITS);
    secret_register_value(server->address.password);
    if (server_write_file(server, "password", server->address.password, err) < 0 ||
        server_run_installer(server,
                             (const char *[]){server->installer, "--pgdata", data, "--no-sync",
                                              "--username=postgres", "--auth=md5",
                                              "--pwfile=password", "--locale=C.UTF-8", NULL},
                             err) < 0)
        return -1;
    return server_start_program(
        server,
        (const char *[]){server->program, "-D", data,
                         arena_printf(&server->arena, "--port=%d", server->address.port),
                         "--listen_addresses=127.0.0.1",
                         "--unix_socket_directories=", "--fsync=off", "--full_page_writes=off",
                         "--synchronous_commit=off", "--autovacuum=off",
                         "--dynamic_shared_memory_type=mmap", "--max_connections=200", NULL},
        err);
}

static void set_seed_variables(struct server *server)
{
    strlist_addf(&server->seed_variables, "PGHOST=%s", server->seed.host);
    strlist_addf(&server->seed_variables, "PGPORT=%d", server->seed.port);
    strlist_addf(&server->seed_variables, "PGUSER=%s", server->seed.user);
    strlist_addf(&server->seed_variables, "PGDATABASE=%s", server->seed.path);
    if (*server->seed.password)
        strlist_addf(&server->seed_variables, "PGPASSWORD=%s", server->seed.password);
}

static int open_server(struct server *server, struct error *err)
{
    if (server_make_folder(server, err) < 0 || server_choose_port(server, err) < 0)
        return -1;
    if (!*server->address.user)
        server->address.user = "postgres";
    if ((server_is_installed(server) && start_installed(server, err) < 0) ||
        (server->run && server_start_command(server, server_path(server, "state"), err) < 0) ||
        server_await(server, probe, err) < 0)
        return -1;
    server_name_databases(server);
    set_seed_variables(server);

    AUTO_FREE char *create = xasprintf("CREATE DATABASE %s", server->seed.path);

    if (run_command(server, &server->address, create, err) == 0)
        return 0;
    error_wrap(err, "cannot make a database");
    return error_hint(err, "the user in its 'url' needs the CREATEDB right");
}

/* In production, autovacuum would have given the planner its statistics. */
static int keep_seed(struct server *server, struct error *err)
{
    return run_command(server, &server->seed, "VACUUM (FREEZE, ANALYZE)", err);
}

static int reset(struct server *server, struct error *err)
{
    AUTO_STRLIST commands = {0};

    strlist_addf(&commands, "DROP DATABASE IF EXISTS %s WITH (FORCE)", server->live.path);
    strlist_addf(&commands, "CREATE DATABASE %s TEMPLATE %s", server->live.path, server->seed.path);
    return run_commands(server, &server->address, &commands, NULL, err);
}

static void add_plan_lines(struct strlist *plan, char *text)
{
    for (char *line; (line = strtok_r(text, "\n", &text));) {
        struct buffer clean = {0};

        buffer_add(&clean, line, strspn(line, " "));
        sql_normalize(&clean, line, strlen(line), SQL_POSTGRES);
        strlist_take(plan, buffer_detach(&clean));
    }
}

/* The generic plan needs no parameters, so none are kept. */
static int explain(struct server *server, const char *sql, struct strlist *plan, struct error *err)
{
    size_t parameters = sql_count_parameters(sql, strlen(sql));
    AUTO_STRLIST commands = {0};
    AUTO_BUFFER execute = {0};
    AUTO_BUFFER output = {0};

    buffer_add_text(&execute, "EXPLAIN (COSTS OFF) EXECUTE explained");
    for (size_t i = 0; i < parameters; i++)
        buffer_printf(&execute, "%sNULL%s", i == 0 ? "(" : ", ", i + 1 == parameters ? ")" : "");
    strlist_add(&commands, "SET default_transaction_read_only = on");
    strlist_add(&commands, "SET plan_cache_mode = force_generic_plan");
    strlist_addf(&commands, "PREPARE explained AS %s", sql);
    strlist_add(&commands, execute.data);
    if (run_commands(server, &server->live, &commands, &output, err) < 0)
        return -1;
    /* A literal that spans lines could not be told from the plan around it. */
    for (const char *line = buffer_text(&output); *line; line += strspn(line, "\n")) {
        size_t quotes = 0;

        for (; *line && *line != '\n'; line++)
            quotes += *line == '\'';
        if (quotes % 2)
            return error_set(err, "the plan has a literal of several lines");
    }
    if (output.length > 0)
        add_plan_lines(plan, output.data);
    return 0;
}

static void clean_up(struct server *server)
{
    AUTO_STRLIST commands = {0};
    AUTO_STRLIST argv = {0};
    AUTO_STRLIST environment = {0};

    if (!server->seed.path)
        return;
    strlist_addf(&commands, "DROP DATABASE IF EXISTS %s WITH (FORCE)", server->live.path);
    strlist_addf(&commands, "DROP DATABASE IF EXISTS %s WITH (FORCE)", server->seed.path);

    struct process_spec spec =
        describe_psql(server, &server->address, &commands, &argv, &environment);

    server_run_to_end(&spec);
}

const struct server_type postgres_server = {find_programs, open_server, keep_seed,
                                            reset,         explain,     clean_up};
