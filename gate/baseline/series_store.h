/*
 * A series server seen as a store of commits: a commit's profiles are the windows of its instances
 * in its latest time in production. The calls match those of the same name in store.h.
 */
#pragma once

#include "gate/baseline/backend.h"

int series_store_list_commits(struct store *store, struct strlist *commits, struct error *err);
int series_store_list(struct store *store, const char *commit, const char *type,
                      struct stored_list *list, struct error *err);
int series_store_get(struct store *store, const char *commit, const struct stored_profile *window,
                     struct buffer *out, struct error *err);
int series_store_put(struct store *store, const struct profile_list *profiles, struct error *err);
int series_store_query(struct store *store, const struct store_query *query,
                       struct profile_list *profiles, struct error *err);
void series_store_free(struct series_store *series_store);
