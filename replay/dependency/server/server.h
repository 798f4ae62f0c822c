/*
 * One side's server for one dependency. It holds two states: the seed, which `init` fills once, and
 * the live one, which becomes a copy of the seed before each start of the service.
 */
#pragma once

#include "replay/dependency/server/address.h"
#include "util/process.h"
#include "util/scratch.h"

struct server;

/* Every member but `open` may be NULL. */
struct server_type {
    /* Fails with the command that installs what is missing. It runs before any build. */
    int (*find_programs)(struct server *server, struct error *err);
    /* Starts the server if it is ours, and sets `seed` and `live`. */
    int (*open)(struct server *server, struct error *err);
    /* `init` has run. */
    int (*keep_seed)(struct server *server, struct error *err);
    /* May change `live`. */
    int (*reset)(struct server *server, struct error *err);
    /* Appends the lines of the query plan for a statement as it was sent, without its values. */
    int (*explain)(struct server *server, const char *sql, struct strlist *plan, struct error *err);
    /* Removes what was made in a server that is not ours, also after a stop signal. */
    void (*clean_up)(struct server *server);
};

extern const struct server_type postgres_server;
extern const struct server_type mysql_server;
/* These are started again for each start of the service, on a copy of the seed's folder. */
extern const struct server_type redis_server;
extern const struct server_type command_server;
/* Two empty numbered databases of a Redis that is already there. */
extern const struct server_type shared_redis_server;
/* One that is already there, and whose state is its own affair. */
extern const struct server_type external_server;

/* The caller sets the first group of fields, and zeroes the rest. */
struct server {
    const struct server_type *type;
    struct address address; /* from `url`; otherwise only its scheme counts */
    bool has_url;
    const char *run;    /* NULL for the installed program */
    const char *folder; /* where `run` runs */
    int64_t ready_timeout_ns;
    int64_t command_timeout_ns;

    struct address seed;
    struct address live;
    struct strlist seed_variables; /* for `init` only, so that the usual client finds the seed */
    struct process *process;       /* NULL if it is not ours */
    struct scratch *scratch;
    const char *program; /* the server's */
    const char *installer;
    const char *client;
    const char *dumper;
    char *seed_summary; /* for the type's own use */
    struct arena arena;
};

void server_release(struct server *server);

/* The rest is for the types. */

/* Whether it is started from the installed program. */
bool server_is_installed(const struct server *server);
/* The first of the programs on PATH or in the sbin folders, in the arena. `names` ends in NULL. */
int server_find_program(struct server *server, const char *const *names, const char *package,
                        const char **path, struct error *err);
/* Makes the scratch folder. Database servers refuse to run as root, so for root it is nobody's. */
int server_make_folder(struct server *server, struct error *err);
/* A path in that folder, in the arena. */
const char *server_path(struct server *server, const char *name);
int server_write_file(struct server *server, const char *name, const char *text, struct error *err);
/* Gives `address` a free port on 127.0.0.1, unless it is from a `url` that names its own. */
int server_choose_port(struct server *server, struct error *err);
/* That many random decimal digits, in the arena. */
const char *server_random_digits(struct server *server, size_t digits);
/* Names the seed and live databases so that no other check uses them. */
void server_name_databases(struct server *server);

/* These two run an installed program in the scratch folder, as its owner. */
int server_run_installer(struct server *server, const char *const *argv, struct error *err);
int server_start_program(struct server *server, const char *const *argv, struct error *err);
/* Starts `run`. */
int server_start_command(struct server *server, const char *state_folder, struct error *err);
/* Waits until the port accepts and `probe`, which may be NULL, succeeds. */
int server_await(struct server *server, int (*probe)(struct server *server, struct error *err),
                 struct error *err);
/* Runs a client to its end without looking for a stop signal. It is for cleaning up. */
void server_run_to_end(const struct process_spec *spec);
