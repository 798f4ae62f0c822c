/*
 * How a written capture holds ids and links: as request headers, which every format has room for.
 *
 *     Profduel-Id: 1 6f1c2d3e4a5b6c7d
 *     Profduel-Link: 1 header:authorization 0a1b2c3d4e5f6071 json:access_token
 *
 * The first word is the version of this layout. A header of another version is ignored.
 */
#pragma once

#include "replay/traffic/request.h"

void link_headers_add(struct request *request, struct arena *arena);
/* Removes the headers, and sets the id and the links from them. */
void link_headers_take(struct request *request, struct arena *arena);
