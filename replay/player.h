/*
 * Sends a playlist's requests to one target, and to nothing else: no redirect, proxy variable or
 * captured host changes where they go. Connections stay open from one turn to the next.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "replay/login.h"
#include "replay/playlist.h"
#include "replay/tally.h"
#include "replay/target.h"
#include "util/error.h"

struct player_options {
    int64_t connections;
    double speed; /* 0: as fast as the answers come; 1: the captured pace; 2: twice that */
    struct target_options target;
    struct strlist headers; /* name, value, name, value...: sent with every request */
    struct login login;
};

struct player;

/* `url` is scheme, host and port. Borrows the playlist and the options. */
int player_new(struct player **player, const struct playlist *playlist, const char *url,
               const struct player_options *options, struct error *err);
void player_free(struct player *player);

/* Runs the login step, if there is one. What it yields stays with this player. */
int player_log_in(struct player *player, struct error *err);

/*
 * Sends `count` requests from position `first`, wrapping at the end, and returns when all are
 * answered. Any status is an answer; a time-out, a reset or a stop signal is an error. `tally` may
 * be NULL. A request's position decides its connection. The pace starts afresh with each call.
 */
int player_play(struct player *player, size_t first, size_t count, struct tally *tally,
                struct error *err);

/* One GET under the same rules, for readiness. No connection is ERROR_UNREACHABLE. */
int player_probe(const char *url, const char *path, const struct player_options *options,
                 int *status, struct error *err);
