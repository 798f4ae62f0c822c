/*
 * Cost that only moved. A function that one side lacks is matched to the place that gained what it
 * spent, and the stacks are rewritten so that the sides agree. A rise hidden in a move then shows
 * like any other. A deleted function whose neighbour got slower by as much passes for a move.
 */
#pragma once

#include "stats/model/variance.h"

struct move {
    uint32_t from, to;  /* the function that had the cost, and the one that has it */
    uint32_t successor; /* the one that stands for both in the rewritten stacks, or NO_FUNCTION */
    struct costs costs;
    const char *reason;
};

struct moves {
    struct move *items;
    size_t count, capacity;
    struct rewrite *rewrites; /* by function; NULL until something has moved */
};

/* Adds what it finds, and says whether it did. Look again in the rewritten tree. */
bool moves_find(struct moves *moves, const struct comparison_input *input,
                const struct calltree *tree, const struct noise *noise,
                const struct moments (*by_function)[FUNCTION_MEASURES]);
void moves_release(struct moves *moves);
