/* A link that the config states: the values in one place come from the responses of one route. */
#pragma once

#include "replay/traffic/request.h"
#include "util/error.h"

struct link_rule {
    const char *to;
    const char *to_route; /* NULL: any */
    const char *source_method;
    const char *source_route;
    const char *from;
};

/* `use` is a place, or a path that ends in the value: "/orders/{id}". Texts go into the arena. */
int link_rule_parse(struct link_rule *rule, const char *use, const char *source,
                    struct arena *arena, struct error *err);
/* For the config's table: "METHOD /route PLACE". */
int link_rule_check_source(const char *source, struct error *err);
