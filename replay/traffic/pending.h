/*
 * Requests that wait for their response before they are offered, in the order in which
 * they came. When too many wait, the oldest go without one. A zeroed queue is ready.
 */
#pragma once

#include "replay/traffic/sink.h"

struct waiting_request {
    struct waiting_request *next;
    uint64_t id;
    int status;       /* 0 until the caller learns it */
    bool is_answered; /* no more of the response is awaited */
    bool is_head;
    bool is_connect;
    struct buffer packed;
};

struct pending {
    struct waiting_request *oldest;
    struct waiting_request *newest;
    size_t count;
    size_t bytes;
};

void pending_add(struct pending *pending, const struct request *request, uint64_t id);
/* The oldest request of that id that has no status; or NULL. */
struct waiting_request *pending_find(struct pending *pending, uint64_t id);
/* Ends the wait. `message` has the response's headers and body, and the time of its end. */
void pending_answer(struct pending *pending, struct waiting_request *waiting,
                    const struct request *message);
/* Offers those that need wait no longer. */
int pending_offer_ready(struct pending *pending, struct sink *sink, struct error *err);
int pending_offer_all(struct pending *pending, struct sink *sink, struct error *err);
void pending_release(struct pending *pending);
