/*
 * Sends a playlist's requests to one target, and to nothing else: no redirect, proxy variable or
 * captured host changes where they go. Connections stay open from one turn to the next.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "replay/tally.h"
#include "util/error.h"

/* Requests ready to send, each with its route. Players only read it. */
struct playlist;

size_t playlist_length(const struct playlist *playlist);

struct player_options {
    int64_t connections;
    int64_t timeout_ns; /* for one request */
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
 * be NULL.
 */
int player_play(struct player *player, size_t first, size_t count, struct tally *tally,
                struct error *err);
