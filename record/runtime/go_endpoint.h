/* Fetches one profile from a Go service's net/http/pprof handlers. Threads may call it at once. */
#pragma once

#include <stdint.h>

#include "profile/profile.h"
#include "util/error.h"

/*
 * The handlers' folder, for the URL of a service, of that folder or of one profile in it. `path`
 * may be NULL. The caller frees the result.
 */
char *go_endpoint_base(const char *url, const char *path);
/* `resource` is like "heap?gc=1". The server may take `wait_ns` on top of the usual time-out. */
int go_endpoint_fetch(struct profile **profile, const char *base, const char *resource,
                      int64_t wait_ns, struct error *err);
