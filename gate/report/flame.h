/*
 * A result's flame graph, checked and laid out. Each stack is as wide as on the side where it costs
 * more, so that removed code keeps its place.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "gate/report/document.h"

/* What a finding says of a function. page.js has the same numbers. */
enum flame_role { ROLE_NONE, ROLE_MOVED, ROLE_NOTED, ROLE_BLAMED };

struct flame_function {
    const char *name;
    int trend; /* 1 or -1 where its cost rose or fell significantly, else 0 */
    enum flame_role role;
    bool is_removed;
};

struct flame_node {
    size_t parent;
    size_t function;
    size_t depth;
    bool is_in_move; /* below moved cost, so it can change without its function changing */
    double own_baseline, own_candidate;
    double baseline, candidate; /* with its callees */
    double left, width;         /* on the scale of the costs */
};

/* Node 0 is a root over all stacks, and parents come first. All lives as long as the document. */
struct flame {
    struct flame_function *functions;
    size_t function_count;
    struct flame_node *nodes;
    size_t node_count;
    double sample_cost; /* what one sample weighs; 0 if unknown */
};

/* False if the result has no graph, or one that is not well formed. */
bool flame_read(struct flame *flame, struct document *document);
/*
 * Whether a frame shows a change that the tests found. They are per function, so a frame must also
 * stand out from the noise of counting its own samples. page.js applies the same rule.
 */
bool flame_is_significant(const struct flame *flame, const struct flame_node *node);
/* The graph for the page's script. The caller owns it. */
json_t *flame_to_json(const struct flame *flame);
