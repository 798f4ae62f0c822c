/*
 * .profduel.yml. Each part of the program declares its own keys, as rows of util/options.h; this
 * joins them. An unknown key is an error that gives the line and the nearest known key.
 */
#pragma once

#include <stddef.h>

#include "gate/baseline/settings.h"
#include "gate/config/check_settings.h"
#include "gate/config/forge_settings.h"
#include "gate/config/policy_settings.h"
#include "replay/load/settings.h"
#include "util/arena.h"
#include "util/json.h"

#define CONFIG_FILE_NAME ".profduel.yml"

struct config {
    const char *path;    /* NULL if there is no file, and all is at its default */
    const char *folder;  /* the file's, absolute; else the current one */
    const char *service; /* the key, else NULL */
    struct check_settings check;
    struct section_list dependencies; /* of struct dependency_settings */
    struct traffic_settings traffic;
    struct baseline_settings baseline;
    struct policy_settings policy;
    struct forge_settings forge;
    json_t *written; /* the keys as the file has them, all values as text */
    struct arena arena;
};

extern const struct option config_keys[];

/* The nearest config from `start` up to the top of its repository, or NULL. The caller frees it. */
char *config_find(const char *start);
/* ".profduel.yaml" for ".profduel.yml" and the other way round; else NULL. */
const char *config_other_name(const char *name);

/* Reads `path`. If that is NULL: the nearest config, or else all defaults. */
int config_load(struct config **config, const char *path, struct error *err);
/* Reads a config out of memory, as if it were the file at `path`. */
int config_parse(struct config **config, const char *path, const void *bytes, size_t size,
                 struct error *err);
void config_free(struct config *config);

/* The name that baselines and comments go by: the `service` key, else "default". */
const char *config_service(const struct config *config);
/* For a flag that stands in for that key. */
int config_check_service_name(const char *name, struct error *err);
