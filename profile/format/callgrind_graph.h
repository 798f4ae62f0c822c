/*
 * A file in callgrind's format, as the graph that it is: each function's own costs by position, and
 * the inclusive cost of each call. https://valgrind.org/docs/manual/cl-format.html
 */
#pragma once

#include "profile/format/reader.h"

/* With --separate-callers, a function is one of these for each chain of callers. */
struct callgrind_function {
    const char *object; /* "" if unknown */
    const char *file;
    const char *name; /* followed by its chain: "leaf'caller'main" */
};

struct callgrind_position {
    uint32_t function;
    uint32_t line;    /* 0 if unknown, or in another file than the function's */
    uint64_t address; /* in the object's file; 0 without --dump-instr */
};

struct callgrind_call {
    uint32_t position;
    uint32_t callee;
};

/* A zeroed graph is ready. */
struct callgrind_graph {
    struct strlist events; /* "Ir" counts instructions */
    char *command;         /* its first line; may be NULL */
    long pid;
    struct intern_table texts;
    struct intern_table functions, positions, calls; /* keys are the structs above */
    double *costs;                                   /* of position p: [p * events.count + event] */
    double *call_costs;                              /* of the first event */
    size_t cost_capacity, call_capacity;
};

int callgrind_graph_read(struct callgrind_graph *graph, struct input *input, struct error *err);
void callgrind_graph_release(struct callgrind_graph *graph);

const struct callgrind_function *callgrind_function(const struct callgrind_graph *graph,
                                                    uint32_t number);
const struct callgrind_position *callgrind_position(const struct callgrind_graph *graph,
                                                    uint32_t number);
const struct callgrind_call *callgrind_call(const struct callgrind_graph *graph, uint32_t number);
