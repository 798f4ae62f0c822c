/*
 * What a kind of store must do. Most keep named files for each commit, and know nothing of what is
 * in them; Pyroscope and Parca keep labelled series instead.
 */
#pragma once

#include "gate/baseline/store.h"
#include "util/buffer.h"

struct store_file {
    char *name;
    struct buffer content;
};

struct file_operations {
    /* May append other names too, which are passed over. */
    int (*list_commits)(struct store *store, struct strlist *commits, struct error *err);
    /* May be NULL. */
    int (*prefetch)(struct store *store, const struct strlist *commits, struct error *err);
    /* Hands each file to stored_list_add_file(). An unknown commit has none. */
    int (*list)(struct store *store, const char *commit, struct stored_list *list,
                struct error *err);
    int (*read)(struct store *store, const char *commit, const char *name, struct buffer *out,
                struct error *err);
    int (*write)(struct store *store, const char *commit, const struct store_file *files,
                 size_t count, struct error *err);
    /* A missing file is fine. */
    int (*remove)(struct store *store, const char *commit, const struct strlist *names,
                  struct error *err);
};

struct store_backend {
    const char *const *prefixes; /* of its locations; ends in NULL */
    int (*open)(struct store *store, const char *location, struct error *err);
    void (*close)(struct store *store);     /* may be NULL; also called after a failed open */
    const struct file_operations *files;    /* either these, */
    const struct series_operations *series; /* or these */
};

struct store {
    const struct store_backend *backend;
    struct store_place place;
    const struct store_settings *access;
    char *label;
    char *service_key; /* the service's name, fit for a path, an object key and a ref */
    char *root;        /* a folder or URL, without a final slash */
    void *state;       /* the back end's */
    struct series_store *series_store;
    struct strlist warnings;
    bool was_truncated; /* and the user has been told */
    bool is_incomplete;
    struct error outage; /* why */
};

extern const struct store_backend folder_backend;
extern const struct store_backend git_backend;
extern const struct store_backend http_backend;
extern const struct store_backend parca_backend;
extern const struct store_backend pyroscope_backend;
extern const struct store_backend s3_backend;
