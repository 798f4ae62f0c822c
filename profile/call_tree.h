/*
 * A growing prefix tree of stacks. Node 0 is the empty stack, and parents precede children.
 *
 * A node is found by a 64-bit hash of its whole path, so a known stack costs one look-up, where
 * walking down from the root would miss the cache at every frame. Two paths with one hash would be
 * taken for one: among a million, the chance that any two are is 1 in 30 million.
 */
#pragma once

#include "profile/dataset.h"

struct call_tree {
    struct dataset_node *nodes;
    size_t count;
    size_t capacity;
    uint64_t *hashes; /* by node */
    uint32_t *slots;  /* a hash table of node numbers; 0 is free */
    size_t slot_count;
};

void call_tree_init(struct call_tree *tree);
/* The node for a call of `function` from `parent`, added if it is new. */
uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, uint32_t function);
/* The same for a stack, root first, of at most DATASET_MAX_DEPTH functions. */
uint32_t call_tree_stack(struct call_tree *tree, const uint32_t *functions, size_t depth);
/* Frees what only adding needs. The nodes stay. */
void call_tree_seal(struct call_tree *tree);
void call_tree_release(struct call_tree *tree);
