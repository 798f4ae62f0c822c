#include "gate/setup/dependency_search.h"

#include <ctype.h>
#include <string.h>
#include <yaml.h>

#include "gate/setup/templates.h"
#include "util/arena.h"
#include "util/file.h"
#include "util/input.h"
#include "util/log.h"
#include "util/patterns.h"

#define LARGEST_FILE ((size_t)1 << 20)

/* Images and schemes are patterns. A driver is a whole word of a manifest, in any case. */
static const struct known_kind {
    const char *kind;
    const char *name;
    const char *env;
    const char *client; /* followed by each SQL file */
    const char *file_flag;
    const char *images[5];
    const char *schemes[3];
    const char *drivers[14];
} known_kinds[] = {
    {"postgres",
     "db",
     "DATABASE_URL",
     "psql -v ON_ERROR_STOP=1",
     "-f ",
     {"postgres", "postgresql", "postgis", "pgvector"},
     {"postgres*://*"},
     {"pg", "postgres", "postgresql", "psycopg", "psycopg2", "psycopg2-binary", "asyncpg", "pgx",
      "pq", "tokio-postgres", "pg-promise", "ext-pdo_pgsql"}},
    {"mysql",
     "db",
     "DATABASE_URL",
     "cat",
     "",
     {"mysql", "mariadb", "percona*"},
     {"mysql*://*", "mariadb*://*"},
     {"mysql", "mysql2", "mariadb", "pymysql", "mysqlclient", "aiomysql", "mysql-connector-j",
      "mysql-connector-java", "mysql-connector-python", "mariadb-java-client", "ext-pdo_mysql"}},
    {"redis",
     "cache",
     "REDIS_URL",
     NULL,
     NULL,
     {"redis", "redis-stack*", "valkey"},
     {"redis://*"},
     {"redis", "ioredis", "go-redis", "redigo", "django-redis", "jedis", "lettuce-core", "predis",
      "spring-boot-starter-data-redis"}},
};
enum { KIND_COUNT = ARRAY_LEN(known_kinds) };

static const char *const compose_files[] = {"compose.yaml", "compose.yml", "docker-compose.yaml",
                                            "docker-compose.yml"};
static const char *const manifests[] = {
    "package.json", "requirements.txt", "pyproject.toml",   "Pipfile",    "go.mod",       "Gemfile",
    "pom.xml",      "build.gradle",     "build.gradle.kts", "Cargo.toml", "composer.json"};
static const char *const migration_tools[][2] = {
    {"manage.py", "python3 manage.py migrate"},
    {"alembic.ini", "alembic upgrade head"},
    {"prisma/schema.prisma", "npx prisma migrate deploy"},
    {"bin/rails", "bin/rails db:schema:load db:seed"},
    {"artisan", "php artisan migrate --seed"},
};
static const char *const usual_sql_files[] = {"schema.sql", "db/schema.sql", "sql/schema.sql",
                                              "seed.sql",   "db/seed.sql",   "sql/seed.sql"};

struct search {
    const char *folder;
    struct {
        const char *name; /* NULL unless the kind was found */
        const char *env;
        struct strlist sql_files;
    } found[KIND_COUNT];
    struct strlist other_services;
    yaml_document_t compose;
    struct arena arena;
};

static bool read_text(const struct search *search, const char *name, struct buffer *text)
{
    AUTO_FREE char *path = path_join(search->folder, name);
    struct error ignored;

    return input_read_file(path, LARGEST_FILE, text, &ignored) == 0;
}

static bool has_file(const struct search *search, const char *name)
{
    AUTO_FREE char *path = path_join(search->folder, name);

    return file_exists(path);
}

static const char *scalar_at(struct search *search, int index)
{
    const yaml_node_t *node = yaml_document_get_node(&search->compose, index);

    return node && node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : "";
}

/* Nodes go by their index, which is 0 for none. */
static int member_at(struct search *search, int index, const char *key)
{
    const yaml_node_t *node = yaml_document_get_node(&search->compose, index);

    if (!node || node->type != YAML_MAPPING_NODE)
        return 0;
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         pair < node->data.mapping.pairs.top; pair++)
        if (text_equal(scalar_at(search, pair->key), key))
            return pair->value;
    return 0;
}

/* Compose takes a list of "NAME=value" or a mapping. This gives the former for both. */
static void list_entries(struct search *search, int index, struct strlist *entries)
{
    const yaml_node_t *node = yaml_document_get_node(&search->compose, index);

    if (node && node->type == YAML_SEQUENCE_NODE)
        for (const yaml_node_item_t *item = node->data.sequence.items.start;
             item < node->data.sequence.items.top; item++)
            strlist_add(entries, scalar_at(search, *item));
    if (node && node->type == YAML_MAPPING_NODE)
        for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
             pair < node->data.mapping.pairs.top; pair++)
            strlist_addf(entries, "%s=%s", scalar_at(search, pair->key),
                         scalar_at(search, pair->value));
}

static bool is_word(const char *text, size_t length, const char *also)
{
    for (size_t i = 0; i < length; i++)
        if (!isalnum((unsigned char)text[i]) && !strchr(also, text[i]))
            return false;
    return length > 0;
}

static void read_environment(struct search *search, int service)
{
    AUTO_STRLIST entries = {0};

    list_entries(search, member_at(search, service, "environment"), &entries);
    for (size_t i = 0; i < entries.count; i++) {
        const char *entry = entries.items[i];
        size_t length = strcspn(entry, "=");

        for (size_t kind = 0; kind < KIND_COUNT && entry[length]; kind++)
            if (!search->found[kind].env && is_word(entry, length, "_") &&
                patterns_match(known_kinds[kind].schemes, entry + length + 1))
                search->found[kind].env = arena_strndup(&search->arena, entry, length);
    }
}

/* The official images run the SQL files that are mounted there. */
static void read_init_volumes(struct search *search, int service, struct strlist *sql_files)
{
    AUTO_STRLIST volumes = {0};

    list_entries(search, member_at(search, service, "volumes"), &volumes);
    for (size_t i = 0; i < volumes.count; i++) {
        char *source = volumes.items[i];
        char *target = strstr(source, ":/docker-entrypoint-initdb.d");
        AUTO_STRLIST paths = {0};
        struct error ignored;

        if (!target)
            continue;
        *target = '\0';

        AUTO_FREE char *path = path_join(search->folder, source);

        if (text_ends_with(source, ".sql"))
            strlist_take(sql_files, path_normalize(source));
        else
            folder_list(path, &paths, &ignored);
        for (size_t k = 0; k < paths.count; k++) {
            AUTO_FREE char *file = path_join(source, path_name(paths.items[k]));

            if (text_ends_with(file, ".sql"))
                strlist_take(sql_files, path_normalize(file));
        }
    }
}

static void read_service(struct search *search, const char *name, int service)
{
    const char *image = path_name(scalar_at(search, member_at(search, service, "image")));
    AUTO_FREE char *program = xstrndup(image, strcspn(image, ":@"));

    read_environment(search, service);
    if (!is_word(name, strlen(name), "-_."))
        return;
    for (size_t kind = 0; kind < KIND_COUNT; kind++) {
        if (!search->found[kind].name && patterns_match(known_kinds[kind].images, program)) {
            search->found[kind].name = arena_strdup(&search->arena, name);
            read_init_volumes(search, service, &search->found[kind].sql_files);
            return;
        }
    }
    if (*image && !member_at(search, service, "build"))
        strlist_add(&search->other_services, name);
}

static void read_compose_file(struct search *search, const struct buffer *text)
{
    yaml_parser_t parser;

    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)buffer_text(text), text->length);
    if (yaml_parser_load(&parser, &search->compose)) {
        const yaml_node_t *services =
            yaml_document_get_node(&search->compose, member_at(search, 1, "services"));

        if (services && services->type == YAML_MAPPING_NODE)
            for (const yaml_node_pair_t *pair = services->data.mapping.pairs.start;
                 pair < services->data.mapping.pairs.top; pair++)
                read_service(search, scalar_at(search, pair->key), pair->value);
        yaml_document_delete(&search->compose);
    } else {
        log_warn("the Compose file is not valid YAML at line %zu, so it was passed over",
                 parser.problem_mark.line + 1);
    }
    yaml_parser_delete(&parser);
}

static bool names_driver(const char *text, const char *const *drivers)
{
    for (; *drivers; drivers++)
        for (const char *at = text; (at = strcasestr(at, *drivers)); at++)
            if ((at == text || !is_word(at - 1, 1, "-_")) &&
                !(at[strlen(*drivers)] && is_word(at + strlen(*drivers), 1, "-_")))
                return true;
    return false;
}

static bool is_name_taken(const struct search *search, const char *name)
{
    for (size_t kind = 0; kind < KIND_COUNT; kind++)
        if (text_equal(search->found[kind].name, name))
            return true;
    return false;
}

/* An ORM's manifest may list the drivers of several databases, of which one is used. */
static void read_manifests(struct search *search)
{
    for (size_t i = 0; i < ARRAY_LEN(manifests); i++) {
        AUTO_BUFFER text = {0};

        if (!read_text(search, manifests[i], &text))
            continue;
        for (size_t kind = 0; kind < KIND_COUNT; kind++) {
            const struct known_kind *known = &known_kinds[kind];
            bool has_database = search->found[0].name || search->found[1].name;

            if (!search->found[kind].name && !(known->client && has_database) &&
                names_driver(buffer_text(&text), known->drivers))
                search->found[kind].name =
                    is_name_taken(search, known->name) ? known->kind : known->name;
        }
    }
}

static void guess_init(struct search *search, size_t kind, struct buffer *init)
{
    const struct known_kind *known = &known_kinds[kind];
    struct strlist *files = &search->found[kind].sql_files;
    bool has_volumes = files->count > 0;

    for (size_t i = 0; i < ARRAY_LEN(migration_tools) && !has_volumes; i++) {
        if (has_file(search, migration_tools[i][0])) {
            buffer_add_text(init, migration_tools[i][1]);
            return;
        }
    }
    for (size_t i = 0; i < ARRAY_LEN(usual_sql_files) && !has_volumes; i++)
        if (has_file(search, usual_sql_files[i]))
            strlist_add(files, usual_sql_files[i]);
    for (size_t i = 0; i < files->count; i++) {
        buffer_printf(init, "%s %s", i == 0 ? known->client : "", known->file_flag);
        text_add_shell_word(init, files->items[i]);
    }
    if (files->count > 0 && !*known->file_flag)
        buffer_add_text(init, " | mariadb --defaults-file=\"$MYSQL_HOME/my.cnf\"");
}

static void add_dependency(struct search *search, size_t kind, struct strlist *variables,
                           struct buffer *config)
{
    const struct known_kind *known = &known_kinds[kind];
    const char *env = search->found[kind].env ? search->found[kind].env : known->env;
    AUTO_BUFFER init = {0};

    buffer_printf(config, "  %s:\n    kind: %s\n    env: %s\n", search->found[kind].name,
                  known->kind, strlist_has(variables, env) ? "MYSQL_URL" : env);
    strlist_add(variables, env);
    if (!known->client)
        return;
    guess_init(search, kind, &init);
    buffer_add_text(config, init.length ? "    init: " : "    # init: ");
    template_add_scalar(config, init.length ? init.data : "./migrate && ./seed");
    buffer_add_char(config, '\n');
}

void dependencies_propose(const char *folder, struct buffer *config, struct strlist *kinds)
{
    struct search search = {.folder = folder};
    AUTO_BUFFER compose = {0};
    AUTO_STRLIST variables = {0};

    for (size_t i = 0; i < ARRAY_LEN(compose_files) && compose.length == 0; i++)
        if (read_text(&search, compose_files[i], &compose))
            read_compose_file(&search, &compose);
    read_manifests(&search);
    for (size_t kind = 0; kind < KIND_COUNT; kind++) {
        if (search.found[kind].name && kinds->count == 0)
            buffer_add_text(config, "\n# Started for each side from the installed programs. 'init' "
                                    "makes the schema and the data.\ndependencies:\n");
        if (search.found[kind].name) {
            add_dependency(&search, kind, &variables, config);
            strlist_add(kinds, known_kinds[kind].kind);
        }
        strlist_release(&search.found[kind].sql_files);
    }
    for (size_t i = 0; i < search.other_services.count && kinds->count > 0; i++)
        buffer_printf(config, "  # %s: {kind: tcp, env: ITS_URL, run: its command on $PORT}\n",
                      search.other_services.items[i]);
    strlist_release(&search.other_services);
    arena_release(&search.arena);
}
