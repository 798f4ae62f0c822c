/* From the way that users name running instances to a list of them. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

#include "util/arena.h"
#include "util/error.h"
#include "util/proctree.h"
#include "util/strlist.h"

#define INSTANCE_TARGET_HELP                                                                       \
    "A target is the URL of a Go service with /debug/pprof, or a pid; either may be followed by "  \
    "`,name=NAME`, `,metrics=URL` or `,commit=ID`. dns+URL stands for each address of a host, "    \
    "and exec:COMMAND for each target that the command prints."

struct instance {
    const char *name;    /* without credentials */
    const char *url;     /* NULL for a process */
    pid_t pid;           /* 0 for a URL */
    const char *metrics; /* its own metrics page, or NULL */
    const char *commit;  /* that it runs, or NULL */
    /* In place of the descendants of `pid`; borrowed, and may be NULL. */
    const struct pid_list *members;
};

struct instance_list {
    struct instance *items;
    size_t count;
    size_t capacity;
    struct arena arena;
};

/* Adds the instances that the targets stand for at this moment, each once. There may be none. */
int instance_list_resolve(struct instance_list *list, const struct strlist *targets,
                          struct error *err);
/* Copies the instance's text. */
void instance_list_add(struct instance_list *list, const struct instance *instance);
const struct instance *instance_list_find(const struct instance_list *list, const char *name);
void instance_list_release(struct instance_list *list);

#define AUTO_INSTANCE_LIST __attribute__((cleanup(instance_list_release))) struct instance_list

/*
 * The URL of an instance's metrics, where `place` is "/path" or ":PORT/path" on its host. NULL if
 * that cannot be known. The caller frees it.
 */
char *instance_metrics_url(const struct instance *instance, const char *place);
