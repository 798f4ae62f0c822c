/*
 * All the dependencies of one side. The steps are new, prepare (once the commit is built), and then
 * reset before each start of the service. One side runs one service at a time.
 */
#pragma once

#include "replay/dependency/protocol/call_log.h"
#include "replay/dependency/server/server.h"
#include "replay/dependency/settings.h"

/* All is borrowed. */
struct dependencies_spec {
    const struct section_list *settings;
    const char *side;
    const char *folder; /* the config's, in this side's tree */
    /* Where a recording is looked for that no commit has, since CI may have downloaded it. */
    const char *local_folder;
    int64_t ready_timeout_ns;
    int64_t command_timeout_ns;
};

struct dependency {
    const struct dependency_settings *settings;
    const struct dependency_kind *kind;
    struct server server;
    struct stub *stub; /* in place of a server */
    struct relay *relay;
    struct call_log *log; /* NULL until calls are counted */
    /* The server's processes, as they were after that many connections through the relay. */
    struct pid_list processes;
    size_t listed_connections;
};

struct dependencies {
    struct dependencies_spec spec;
    struct dependency *items;
    size_t count;
    bool is_counting;
};

/* Checks the settings, finds the programs and reads the recordings. It starts no process. */
int dependencies_new(struct dependencies **dependencies, const struct dependencies_spec *spec,
                     struct error *err);
void dependencies_free(struct dependencies *dependencies);
/* NULL if there is none of that name. */
struct dependency *dependencies_find(const struct dependencies *dependencies, const char *name);

/* Starts the servers, and runs each `init` with those changes to its environment. */
int dependencies_prepare(struct dependencies *dependencies, const struct strlist *environment,
                         struct error *err);
/* Brings back the state after `init`, and appends the variables that lead a service to it. */
int dependencies_reset(struct dependencies *dependencies, struct strlist *environment,
                       struct error *err);

/* From the next reset, the variables lead through relays that fill a new log for each dependency.
 */
void dependencies_begin_counting(struct dependencies *dependencies);
void dependencies_set_period(struct dependencies *dependencies, uint32_t period);
/* Closes the relays, after which the logs may be read. */
void dependencies_end_counting(struct dependencies *dependencies);

/* While calls are counted: the CPU time of its server so far, or NaN if it runs elsewhere. */
double dependency_cpu_ns(struct dependency *dependency);
/* Appends the query plan of a statement in its log, or nothing if the server gives none. */
void dependency_explain(struct dependency *dependency, const char *statement, struct strlist *plan);
