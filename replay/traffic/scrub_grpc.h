/*
 * The part of the scrubber that works on gRPC calls. Without a schema a field has only a number, so
 * it goes by its method and its numbers: "Login.2", or "Order.3.1" inside a message. All of these
 * append to `out`.
 */
#pragma once

#include "replay/traffic/scrub.h"

/* Returns false if the body is cut short, or compressed in an unknown way. */
bool scrub_grpc_body(struct scrubber *scrubber, struct buffer *out, const struct request *request);
/* For metadata whose name ends in "-bin", which must stay base64. False if it was not. */
bool scrub_grpc_binary_metadata(struct scrubber *scrubber, struct buffer *out,
                                const struct header *header);
