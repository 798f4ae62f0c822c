/*
 * The Model Context Protocol on standard input and output: one JSON-RPC message a line. A request
 * with a protocol version in its `_meta` is served as 2026-07-28 says, and any other as the earlier
 * revisions do, which begin with `initialize`. No state passes from one request to the next.
 */
#pragma once

#include "cli/mcp/tools.h"

/* Serves until the input ends. Calls that only read are then finished, and a check is stopped. */
int server_run(const struct tool_context *context, struct error *err);
