#include "gate/check/measures.h"

const struct survey surveys[] = {
    {.measure = "cpu", .type = "cpu", .part = "cpu", .most_rounds = 40, .weight = 6},
    {.measure = "alloc",
     .type = "alloc",
     .part = "alloc",
     .sample_bytes = 32768,
     .most_rounds = 10,
     .weight = 1},
    /* A leak shows better in a few long lives than in many short ones, and needs finer samples. */
    {.measure = "heap",
     .type = "heap",
     .part = "heap",
     .growth_part = "leak",
     .sample_bytes = 1024,
     .most_rounds = 6,
     .weight = 2},
    {.measure = "waiting", .type = "waiting", .part = "waiting", .most_rounds = 10, .weight = 1},
    {.measure = "waiting",
     .type = "goroutine",
     .growth_part = "goroutine_leak",
     .runtime = "go",
     .most_rounds = 6,
     .weight = 1},
    {0},
};

const struct question questions[] = {
    {.part = "cpu", .type = "cpu"},
    {.part = "alloc", .type = "alloc"},
    {.part = "alloc", .type = "alloc_objects", .is_optional = true},
    {.part = "heap", .type = "heap"},
    {.part = "leak", .type = "leak", .held_type = "heap"},
    {.part = "waiting", .type = "waiting"},
    {.part = "goroutine_leak", .type = "goroutine_leak", .held_type = "goroutine"},
    {0},
};
