/*
 * From the way that users name running instances to a list of them. A target is one of
 *
 *     http://HOST:PORT   a Go service with /debug/pprof; "http://" may be left out
 *     PID                a process on this machine, with its descendants
 *     dns+URL            each address that the URL's host has
 *     exec:COMMAND       each target that the shell command prints, between spaces or lines
 *
 * The first two may be followed by ",name=NAME", ",metrics=URL" and ",commit=ID".
 */
#pragma once

#include <stddef.h>
#include <sys/types.h>

#include "util/arena.h"
#include "util/error.h"
#include "util/strlist.h"

struct instance {
    const char *name;    /* without credentials */
    const char *url;     /* NULL for a process */
    pid_t pid;           /* 0 for a URL */
    const char *metrics; /* its own metrics page, or NULL */
    const char *commit;  /* that it runs, or NULL */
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
