#include "replay/load/exchange.h"

void exchange_add_header(struct exchange *exchange, const char *name, const char *value)
{
    struct arena *arena = &exchange->arena;

    if (exchange->keeps_headers)
        request_add_header(&exchange->response, arena_strdup(arena, name),
                           arena_strdup(arena, value), arena);
}

void exchange_add_body(struct exchange *exchange, const char *bytes, size_t size)
{
    exchange->received_bytes += size;
    if (exchange->keeps_body && exchange->response_body.length < LARGEST_BODY)
        buffer_add(&exchange->response_body, bytes, size);
}

void exchange_release(struct exchange *exchange)
{
    buffer_release(&exchange->response_body);
    arena_release(&exchange->arena);
    *exchange = (struct exchange){0};
}
