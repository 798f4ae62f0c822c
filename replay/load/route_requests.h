/* The requests of one route, in the capture's order, to be played without the other routes. */
#pragma once

#include "replay/load/request_list.h"

struct route_request {
    uint32_t entry; /* in the request list */
    bool starts_phase;
};

struct route_requests {
    uint32_t route;
    struct route_request *items;
    size_t count;
    size_t capacity;
};

/*
 * Where the capture deletes what the route asks for, the writes that store it are among them,
 * so that it is there each time. The client adds the requests that links need.
 */
void route_requests_init(struct route_requests *requests, const struct request_list *list,
                         uint32_t route);
void route_requests_release(struct route_requests *requests);
