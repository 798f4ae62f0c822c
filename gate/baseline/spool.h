/*
 * Profiles that wait on disk for their store, within a limit. Each is one file of gzipped pprof,
 * with its service and commit inside:
 *
 *     spool-v1_1772366400000000000_shop.pb.gz
 *
 * That is the layout's version, the time of spooling in nanoseconds, and the service. Other files,
 * such as those of a later version, are left alone.
 */
#pragma once

#include "profile/profile.h"
#include "util/error.h"

struct spool;

/* Makes the folder, and locks it. With NULL it is a temporary one. */
int spool_open(struct spool **spool, const char *folder, int64_t limit_bytes, struct error *err);
void spool_free(struct spool *spool);

/* The origin must have the service and the commit. The oldest profiles make room. */
int spool_add(struct spool *spool, const struct profile *profile, struct error *err);
/* Appends the paths of the waiting files, oldest first. */
void spool_list(const struct spool *spool, struct strlist *paths);
bool spool_file_is_of(const char *path, const char *service);
void spool_remove(struct spool *spool, const char *path);

size_t spool_count(const struct spool *spool);
/* How many profiles have made room, since the last call. */
size_t spool_take_dropped(struct spool *spool);
