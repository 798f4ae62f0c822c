/* What the settings add to the captured requests: headers and a login, filled in and checked. */
#pragma once

#include "gate/traffic/settings.h"
#include "replay/player.h"

/*
 * Sets the player's `headers` and `login`, whose texts go into the arena, and lists the names of
 * the captured headers that they replace. Each variable that is used becomes a secret.
 */
int injection_prepare(struct player_options *player, const struct traffic_settings *settings,
                      struct strlist *replaced_headers, struct arena *arena, struct error *err);
void injection_release(struct player_options *player);
