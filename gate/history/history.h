/* Steps and drift in a store's production profiles. */
#pragma once

#include "gate/baseline/store.h"
#include "profile/dataset.h"
#include "util/json.h"

struct history_query {
    struct store *store;
    struct repo *repo; /* NULL outside a repository, and then no commits are ranked */
    const char *service;
    const char *config_path;    /* for the bisect command; NULL unless a flag named it */
    struct selection selection; /* its type must be set */
    int64_t since_ns;           /* since the epoch; 0: all that is stored */
    int64_t new_since_ns;       /* a regression that started earlier is not new */
    double tolerance, floor;
    const char *prometheus_url, *rate_query; /* both NULL, or neither */
    const char *trace_url;                   /* may be NULL */
    bool wants_flames;
};

/* The caller owns `*document`, which docs/history.md describes. */
int history_find(const struct history_query *query, json_t **document, struct error *err);
