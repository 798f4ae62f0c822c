/* A growing prefix tree of stacks. Node 0 is the empty stack, and parents precede children. */
#pragma once

#include "profile/dataset.h"

struct call_tree {
    struct dataset_node *nodes;
    size_t count;
    size_t capacity;
    uint32_t *slots; /* a hash table of node numbers; 0 is free */
    size_t slot_count;
};

/* `expected` nodes fit before it has to grow. */
void call_tree_init(struct call_tree *tree, size_t expected);
/* The node for a call of `function` from `parent`, added if it is new. */
uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, uint32_t function);
/* Frees what only call_tree_child() needs. The nodes stay. */
void call_tree_seal(struct call_tree *tree);
void call_tree_release(struct call_tree *tree);
