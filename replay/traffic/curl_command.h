/* The requests that a curl command would send. A body that it takes from a file counts as lost. */
#pragma once

#include "replay/traffic/sink.h"

/* `words` starts with the program's name. */
int curl_command_offer(const struct strlist *words, struct sink *sink, struct error *err);
