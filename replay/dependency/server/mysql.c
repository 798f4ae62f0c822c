/*
 * MariaDB and MySQL. They cannot copy a database, so the live one is loaded from a dump of the
 * seed, and after that only the tables that a start changed are loaded again.
 */
#include <stdlib.h>
#include <string.h>

#include "replay/dependency/server/server.h"
#include "util/file.h"
#include "util/secret.h"
#include "util/text.h"

#define CLIENT_OPTIONS "my.cnf"
enum { PASSWORD_DIGITS = 30 };

static int find_programs(struct server *server, struct error *err)
{
    static const char *const servers[] = {"mariadbd", "mysqld", NULL};
    static const char *const installers[] = {"mariadb-install-db", NULL};
    static const char *const clients[] = {"mariadb", "mysql", NULL};
    static const char *const dumpers[] = {"mariadb-dump", "mysqldump", NULL};

    if (server_is_installed(server)) {
        if (server_find_program(server, servers, "mariadb-server", &server->program, err) < 0)
            return -1;
        server->installer = server->program;
        if (text_ends_with(server->program, "mariadbd") &&
            server_find_program(server, installers, "mariadb-server", &server->installer, err) < 0)
            return -1;
    }
    if (server_find_program(server, clients, "mariadb-client", &server->client, err) < 0)
        return -1;
    return server_find_program(server, dumpers, "mariadb-client", &server->dumper, err);
}

static void add_option(struct buffer *out, const char *name, const char *value)
{
    buffer_printf(out, "%s=\"", name);
    for (; *value; value++) {
        if (*value == '\\' || *value == '"' || *value == '\n')
            buffer_add_char(out, '\\');
        buffer_add(out, *value == '\n' ? "n" : value, 1);
    }
    buffer_add_text(out, "\"\n");
}

/* The file keeps the password off command lines, and the user's own options out. */
static int write_client_options(struct server *server, const char *database, struct error *err)
{
    AUTO_BUFFER text = {0};

    buffer_printf(&text, "[client]\nprotocol=tcp\nport=%d\ndefault-character-set=utf8mb4\n",
                  server->address.port);
    add_option(&text, "host", server->address.host);
    add_option(&text, "user", server->address.user);
    add_option(&text, "password", server->address.password);
    if (database)
        buffer_printf(&text, "[mysql]\ndatabase=%s\n", database);
    return server_write_file(server, database ? CLIENT_OPTIONS : "admin.cnf", text.data, err);
}

static void add_program(struct server *server, const char *program, struct strlist *argv)
{
    strlist_add(argv, program);
    strlist_addf(argv, "--defaults-file=%s/admin.cnf", scratch_path(server->scratch));
}

/* `database` may be NULL. Rows are lines, and columns are parted by tabs. */
static struct process_spec describe_query(struct server *server, const char *database,
                                          const char *sql, struct strlist *argv)
{
    add_program(server, server->client, argv);
    strlist_add(argv, "--batch");
    strlist_add(argv, text_starts_with(sql, "EXPLAIN") ? "--column-names" : "--skip-column-names");
    strlist_addf(argv, "--execute=%s", sql);
    if (database)
        strlist_add(argv, database);
    return (struct process_spec){.argv = (const char *const *)argv->items};
}

static int query(struct server *server, const char *database, const char *sql,
                 struct buffer *output, struct error *err)
{
    AUTO_STRLIST argv = {0};
    struct process_spec spec = describe_query(server, database, sql, &argv);

    return process_run(&spec, server->command_timeout_ns, output, err);
}

static int probe(struct server *server, struct error *err)
{
    return query(server, NULL, "DO 1", NULL, err) < 0 ? error_wrap(err, "cannot log in") : 0;
}

/* The root user can log in only through the socket, which is in the private folder. */
static int start_installed(struct server *server, struct error *err)
{
    struct arena *arena = &server->arena;
    bool is_mariadb = server->installer != server->program;
    const char *data = arena_printf(arena, "--datadir=%s", server_path(server, "data"));
    const char *temporary = arena_printf(arena, "--tmpdir=%s", scratch_path(server->scratch));
    const char *log_size = is_mariadb ? "--innodb-log-file-size=32M" : "--skip-log-bin";

    server->address.user = "profduel";
    server->address.password = server_random_digits(server, PASSWORD_DIGITS);
    secret_register_value(server->address.password);

    AUTO_FREE char *grants = xasprintf("CREATE USER profduel@'127.0.0.1' IDENTIFIED BY '%s';\n"
                                       "GRANT ALL ON *.* TO profduel@'127.0.0.1';\n",
                                       server->address.password);

    if (server_write_file(server, "grants.sql", grants, err) < 0 ||
        server_run_installer(
            server,
            (const char *[]){server->installer, "--no-defaults", data, temporary, log_size,
                             is_mariadb ? "--skip-test-db" : "--initialize-insecure",
                             "--skip-name-resolve", "--innodb-flush-method=nosync", NULL},
            err) < 0)
        return -1;
    return server_start_program(
        server,
        (const char *[]){server->program, "--no-defaults", data, temporary, log_size,
                         arena_printf(arena, "--port=%d", server->address.port),
                         arena_printf(arena, "--init-file=%s", server_path(server, "grants.sql")),
                         "--bind-address=127.0.0.1", "--socket=mysql.sock", "--skip-name-resolve",
                         "--character-set-server=utf8mb4", "--innodb-flush-log-at-trx-commit=0",
                         "--innodb-flush-method=nosync", "--skip-innodb-doublewrite",
                         is_mariadb ? "--skip-ssl" : "--tls-version=", "--loose-mysqlx=OFF", NULL},
        err);
}

static int open_server(struct server *server, struct error *err)
{
    if (server_make_folder(server, err) < 0 || server_choose_port(server, err) < 0)
        return -1;
    if (!*server->address.user)
        server->address.user = "root";
    if ((server_is_installed(server) && start_installed(server, err) < 0) ||
        (server->run && server_start_command(server, server_path(server, "state"), err) < 0) ||
        write_client_options(server, NULL, err) < 0 || server_await(server, probe, err) < 0)
        return -1;
    server_name_databases(server);
    strlist_addf(&server->seed_variables, "MYSQL_HOME=%s", scratch_path(server->scratch));
    if (write_client_options(server, server->seed.path, err) < 0)
        return -1;

    AUTO_FREE char *create =
        xasprintf("CREATE DATABASE %s; CREATE DATABASE %s", server->seed.path, server->live.path);

    if (query(server, NULL, create, NULL, err) == 0)
        return 0;
    error_wrap(err, "cannot make a database");
    return error_hint(err, "the user in its 'url' needs all rights on `profduel\\_%%`.*");
}

static void split_lines(const char *text, struct strlist *lines)
{
    for (; *text; text += strspn(text, "\n")) {
        strlist_take(lines, xstrndup(text, strcspn(text, "\n")));
        text += strcspn(text, "\n");
    }
}

/* Appends a statement such as "CHECKSUM TABLE `a`, `b`". Each line starts with a table's name. */
static void add_table_statement(struct buffer *sql, const char *verb, const struct strlist *lines)
{
    for (size_t i = 0; i < lines->count; i++) {
        buffer_printf(sql, "%s `", i ? "," : verb);
        for (const char *at = lines->items[i]; *at && *at != '\t'; at++)
            buffer_add(sql, *at == '`' ? "``" : at, *at == '`' ? 2 : 1);
        buffer_add_char(sql, '`');
    }
}

/* Appends a line for each table: its name, its next automatic id and its checksum. */
static int summarize(struct server *server, const char *database, struct strlist *summary,
                     struct error *err)
{
    /* MySQL would give yesterday's AUTO_INCREMENT. MariaDB skips a comment of this version. */
    static const char list_tables[] =
        "/*!80000 SET information_schema_stats_expiry = 0 */; "
        "SELECT table_name, auto_increment FROM information_schema.tables "
        "WHERE table_schema = DATABASE() AND table_type <> 'VIEW' ORDER BY 1";
    AUTO_BUFFER listing = {0};
    AUTO_BUFFER sql = {0};
    AUTO_BUFFER output = {0};
    AUTO_STRLIST tables = {0};
    AUTO_STRLIST checksums = {0};

    if (query(server, database, list_tables, &listing, err) < 0)
        return -1;
    split_lines(buffer_text(&listing), &tables);
    add_table_statement(&sql, "CHECKSUM TABLE", &tables);
    if (tables.count > 0 && query(server, database, sql.data, &output, err) < 0)
        return -1;
    split_lines(buffer_text(&output), &checksums);
    for (size_t i = 0; i < tables.count && i < checksums.count; i++)
        strlist_addf(summary, "%s%s", tables.items[i],
                     checksums.items[i] + strcspn(checksums.items[i], "\t"));
    return 0;
}

/* Loads the tables that the lines name, or with none the whole seed, and renews statistics. */
static int load_from_seed(struct server *server, const struct strlist *lines, bool is_whole,
                          struct error *err)
{
    AUTO_FREE char *dump = path_join(scratch_path(server->scratch), "dump.sql");
    AUTO_STRLIST argv = {0};
    AUTO_BUFFER sql = {0};

    add_program(server, server->dumper, &argv);
    strlist_addf(&argv, "--result-file=%s", dump);
    strlist_add(&argv, "--no-tablespaces");
    strlist_add(&argv, is_whole ? "--routines" : "--skip-routines");
    strlist_add(&argv, "--");
    strlist_add(&argv, server->seed.path);
    for (size_t i = 0; i < lines->count && !is_whole; i++)
        strlist_take(&argv, xstrndup(lines->items[i], strcspn(lines->items[i], "\t")));
    if (is_whole)
        buffer_printf(&sql, "DROP DATABASE %s; CREATE DATABASE %s; USE %s;\n", server->live.path,
                      server->live.path, server->live.path);
    buffer_printf(&sql, "source %s\n", dump);
    add_table_statement(&sql, "ANALYZE TABLE", lines);

    const struct process_spec spec = {.argv = (const char *const *)argv.items};

    if (process_run(&spec, server->command_timeout_ns, NULL, err) < 0)
        return -1;
    return query(server, server->live.path, sql.data, NULL, err);
}

/* Later resets compare with the first copy, since a dump need not keep every byte of a row. */
static int keep_seed(struct server *server, struct error *err)
{
    AUTO_STRLIST seed = {0};
    AUTO_STRLIST live = {0};

    if (summarize(server, server->seed.path, &seed, err) < 0 ||
        load_from_seed(server, &seed, true, err) < 0 ||
        summarize(server, server->live.path, &live, err) < 0)
        return -1;
    server->seed_summary = strlist_join(&live, "\n");
    return 0;
}

static int reset(struct server *server, struct error *err)
{
    AUTO_STRLIST seed = {0};
    AUTO_STRLIST live = {0};
    AUTO_STRLIST changed = {0};

    split_lines(server->seed_summary, &seed);
    if (summarize(server, server->live.path, &live, err) < 0)
        return -1;

    bool has_same_tables = seed.count == live.count;

    for (size_t i = 0; i < seed.count && has_same_tables; i++) {
        has_same_tables =
            strncmp(seed.items[i], live.items[i], strcspn(seed.items[i], "\t") + 1) == 0;
        if (strcmp(seed.items[i], live.items[i]) != 0)
            strlist_add(&changed, seed.items[i]);
    }
    if (!has_same_tables)
        return load_from_seed(server, &seed, true, err);
    return changed.count > 0 ? load_from_seed(server, &changed, false, err) : 0;
}

/* The columns of a plan hold names and estimates, and no values. */
static int explain(struct server *server, const char *sql, struct strlist *plan, struct error *err)
{
    AUTO_FREE char *statement = xasprintf("EXPLAIN %s", sql);
    AUTO_BUFFER output = {0};
    AUTO_STRLIST rows = {0};

    if (query(server, server->live.path, statement, &output, err) < 0)
        return -1;
    split_lines(buffer_text(&output), &rows);
    for (size_t i = 1; i < rows.count; i++) {
        AUTO_FREE char *heading = xstrdup(rows.items[0]);
        struct buffer line = {0};
        char *names = heading;
        char *values = rows.items[i];

        while (names && values) {
            const char *name = strsep(&names, "\t");
            const char *value = strsep(&values, "\t");
            bool is_shown = text_equal(name, "table") || text_equal(name, "type") ||
                            text_equal(name, "key") || text_equal(name, "rows") ||
                            text_equal(name, "Extra");

            if (is_shown && *value && !text_equal(value, "NULL"))
                buffer_printf(&line, "%s%s: %s", line.length ? ", " : "", name, value);
        }
        strlist_take(plan, buffer_detach(&line));
    }
    return 0;
}

static void clean_up(struct server *server)
{
    if (!server->seed.path)
        return;

    AUTO_STRLIST argv = {0};
    AUTO_FREE char *sql = xasprintf("DROP DATABASE IF EXISTS %s; DROP DATABASE IF EXISTS %s",
                                    server->seed.path, server->live.path);
    struct process_spec spec = describe_query(server, NULL, sql, &argv);

    server_run_to_end(&spec);
}

const struct server_type mysql_server = {find_programs, open_server, keep_seed,
                                         reset,         explain,     clean_up};
