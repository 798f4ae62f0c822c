#include "profile/call_tree.h"

#include <stdlib.h>

enum { FEWEST_SLOTS = 1024 };

static uint64_t extend_hash(uint64_t hash, uint32_t function)
{
    hash = (hash + function + 1) * 0x9E3779B97F4A7C15ULL;
    return hash ^ (hash >> 29);
}

static uint32_t *find_slot(const struct call_tree *tree, uint64_t hash)
{
    for (size_t at = hash >> 32;; at++) {
        uint32_t *slot = &tree->slots[at & (tree->slot_count - 1)];

        if (!*slot || tree->hashes[*slot] == hash)
            return slot;
    }
}

/* The table is at most half full. */
static void resize(struct call_tree *tree, size_t slot_count)
{
    free(tree->slots);
    tree->slots = xcalloc(slot_count, sizeof(*tree->slots));
    tree->slot_count = slot_count;
    tree->capacity = slot_count / 2;
    tree->nodes = xreallocarray(tree->nodes, tree->capacity, sizeof(*tree->nodes));
    tree->hashes = xreallocarray(tree->hashes, tree->capacity, sizeof(*tree->hashes));
    for (uint32_t number = 1; number < tree->count; number++)
        *find_slot(tree, tree->hashes[number]) = number;
}

void call_tree_init(struct call_tree *tree)
{
    *tree = (struct call_tree){.count = 1};
    resize(tree, FEWEST_SLOTS);
    tree->nodes[0] = (struct dataset_node){0};
    tree->hashes[0] = 0x243F6A8885A308D3ULL;
}

uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, uint32_t function)
{
    uint64_t hash = extend_hash(tree->hashes[parent], function);

    if (tree->count == tree->capacity)
        resize(tree, tree->slot_count * 2);

    uint32_t *slot = find_slot(tree, hash);

    if (!*slot) {
        *slot = (uint32_t)tree->count++;
        tree->nodes[*slot] = (struct dataset_node){parent, function};
        tree->hashes[*slot] = hash;
    }
    return *slot;
}

uint32_t call_tree_stack(struct call_tree *tree, const uint32_t *functions, size_t depth)
{
    uint64_t hashes[DATASET_MAX_DEPTH + 1];
    size_t known = depth;
    uint32_t node = 0;

    hashes[0] = tree->hashes[0];
    for (size_t i = 0; i < depth; i++)
        hashes[i + 1] = extend_hash(hashes[i], functions[i]);
    while (known > 0 && !(node = *find_slot(tree, hashes[known])))
        known--;
    for (; known < depth; known++)
        node = call_tree_child(tree, node, functions[known]);
    return node;
}

void call_tree_seal(struct call_tree *tree)
{
    free(tree->slots);
    free(tree->hashes);
    tree->slots = NULL;
    tree->hashes = NULL;
}

void call_tree_release(struct call_tree *tree)
{
    call_tree_seal(tree);
    free(tree->nodes);
    *tree = (struct call_tree){0};
}
