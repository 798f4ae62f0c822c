#include "replay/traffic/grpc.h"

#include <stdio.h>
#include <string.h>

enum { HTTP_OK = 200 };

/* The HTTP statuses are those of google.rpc.Code. */
static const struct {
    const char *name;
    int http_status;
} codes[GRPC_CODE_COUNT] = {
    {"OK", 200},
    {"CANCELLED", 499},
    {"UNKNOWN", 500},
    {"INVALID_ARGUMENT", 400},
    {"DEADLINE_EXCEEDED", 504},
    {"NOT_FOUND", 404},
    {"ALREADY_EXISTS", 409},
    {"PERMISSION_DENIED", 403},
    {"RESOURCE_EXHAUSTED", 429},
    {"FAILED_PRECONDITION", 400},
    {"ABORTED", 409},
    {"OUT_OF_RANGE", 400},
    {"UNIMPLEMENTED", 501},
    {"INTERNAL", 500},
    {"UNAVAILABLE", 503},
    {"DATA_LOSS", 500},
    {"UNAUTHENTICATED", 401},
};

bool request_is_grpc(const struct request *request)
{
    static const char prefix[] = "application/grpc";
    const char *type = request_header(request, "Content-Type");

    return type && strncasecmp(type, prefix, strlen(prefix)) == 0 && type[strlen(prefix)] != '-';
}

int grpc_call_status(int http_status, const char *grpc_status)
{
    int64_t code = http_parse_size(grpc_status);

    if (!grpc_status && http_status != HTTP_OK)
        return http_status;
    if (code == GRPC_OK)
        return HTTP_OK;
    return GRPC_STATUS_BASE + (code > 0 && code < GRPC_CODE_COUNT ? (int)code : GRPC_UNKNOWN);
}

static bool is_grpc_status(int status)
{
    return status > GRPC_STATUS_BASE && status < GRPC_STATUS_BASE + GRPC_CODE_COUNT;
}

int status_as_http(int status)
{
    return is_grpc_status(status) ? codes[status - GRPC_STATUS_BASE].http_status : status;
}

struct status_text status_describe(int status)
{
    struct status_text out;
    int code = status - GRPC_STATUS_BASE;

    if (is_grpc_status(status))
        snprintf(out.text, sizeof(out.text), "grpc-status %d %s", code, codes[code].name);
    else
        snprintf(out.text, sizeof(out.text), "%d", status);
    return out;
}
