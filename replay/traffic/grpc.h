/*
 * What sets a gRPC call apart from other requests (PROTOCOL-HTTP2.md in grpc/grpc). A call is a
 * POST whose body is its messages, so it is stored and replayed without a schema.
 */
#pragma once

#include "replay/traffic/request.h"

/* A call that fails still answers 200, so its status is this plus its grpc-status. */
enum { GRPC_STATUS_BASE = 600 };

enum grpc_code {
    GRPC_OK = 0,
    GRPC_UNKNOWN = 2,
    GRPC_NOT_FOUND = 5,
    GRPC_ALREADY_EXISTS = 6,
    GRPC_PERMISSION_DENIED = 7,
    GRPC_RESOURCE_EXHAUSTED = 8,
    GRPC_UNIMPLEMENTED = 12,
    GRPC_UNAVAILABLE = 14,
    GRPC_UNAUTHENTICATED = 16,
    GRPC_CODE_COUNT,
};

struct status_text {
    char text[48];
};

/* By its Content-Type. gRPC-Web is ordinary HTTP. */
bool request_is_grpc(const struct request *request);
/* The status of a call that has ended. `grpc_status` is the trailer, or NULL if there was none. */
int grpc_call_status(int http_status, const char *grpc_status);
/* The HTTP status that means the same as a call's; any other status stays as it is. */
int status_as_http(int status);
/* "404", or "grpc-status 13 INTERNAL". */
struct status_text status_describe(int status);
