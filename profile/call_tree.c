#include "profile/call_tree.h"

#include <stdlib.h>

enum { FEWEST_SLOTS = 1024 };

static uint32_t *find_slot(const struct call_tree *tree, struct dataset_node node)
{
    uint64_t hash = ((uint64_t)node.function << 32 | node.parent) * 0x9E3779B97F4A7C15ULL;

    for (size_t at = hash >> 32;; at++) {
        uint32_t *slot = &tree->slots[at & (tree->slot_count - 1)];

        if (!*slot || (tree->nodes[*slot].parent == node.parent &&
                       tree->nodes[*slot].function == node.function))
            return slot;
    }
}

static void make_room(struct call_tree *tree, size_t node_count)
{
    while (tree->slot_count < node_count * 2)
        tree->slot_count *= 2;
    free(tree->slots);
    tree->slots = xcalloc(tree->slot_count, sizeof(*tree->slots));
    for (uint32_t number = 1; number < tree->count; number++)
        *find_slot(tree, tree->nodes[number]) = number;
}

void call_tree_init(struct call_tree *tree, size_t expected)
{
    *tree = (struct call_tree){.slot_count = FEWEST_SLOTS};
    *ARRAY_PUSH(tree->nodes, tree->count, tree->capacity) = (struct dataset_node){0};
    make_room(tree, expected);
}

uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, uint32_t function)
{
    struct dataset_node node = {parent, function};
    uint32_t *slot = find_slot(tree, node);

    if (*slot)
        return *slot;
    *slot = (uint32_t)tree->count;
    *ARRAY_PUSH(tree->nodes, tree->count, tree->capacity) = node;
    if (tree->count * 2 > tree->slot_count)
        make_room(tree, tree->count);
    return (uint32_t)tree->count - 1;
}

void call_tree_seal(struct call_tree *tree)
{
    free(tree->slots);
    tree->slots = NULL;
}

void call_tree_release(struct call_tree *tree)
{
    call_tree_seal(tree);
    free(tree->nodes);
    *tree = (struct call_tree){0};
}
