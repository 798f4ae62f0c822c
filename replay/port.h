/* Loopback ports for services, and who listens on them. */
#pragma once

#include <stdbool.h>

#include "util/error.h"
#include "util/proctree.h"

enum port_owner { PORT_OWNER_UNKNOWN, PORT_OWNER_FAMILY, PORT_OWNER_STRANGER };

/* A free port, which the next call will not give again. `*cursor` starts at 0. */
int port_choose(unsigned *cursor, int *port, struct error *err);
bool port_is_listening(int port);
/* Unknown if nothing listens in our network namespace, or /proc hides the family's files. */
enum port_owner port_find_owner(int port, const struct pid_list *family);
