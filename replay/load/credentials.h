/* What the settings add to the captured requests: headers and a login, filled in and checked. */
#pragma once

#include "replay/load/http_client.h"
#include "replay/load/settings.h"

/*
 * Sets the client's `headers` and `login`, whose texts go into the arena, and lists the names
 * of the captured headers that they replace. Each variable that is used becomes a secret.
 */
int credentials_prepare(struct http_client_options *http_client,
                        const struct traffic_settings *settings, struct strlist *replaced_headers,
                        struct arena *arena, struct error *err);
/* Appends the name, value... `templates` with their variables filled in, which become secrets. */
int credentials_fill(struct strlist *pairs, const struct strlist *templates, struct error *err);
void credentials_release(struct http_client_options *http_client);
