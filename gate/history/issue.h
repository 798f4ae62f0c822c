/* The one open issue that a service's history has on the forge that this CI job runs for. */
#pragma once

#include "gate/config/forge_settings.h"
#include "util/json.h"

/*
 * Opens the issue for a new regression, rewrites it while any regression stands, and closes it once
 * none does. A closed issue is never opened again: a regression that is new opens another.
 */
int history_issue_update(const json_t *history, const struct forge_settings *settings,
                         struct error *err);
