/* The words for each type of cost. */
#include "gate/report/format.h"
#include "util/text.h"

#define CHURN "This is churn: memory that is allocated, whether or not it is freed again."
#define RETENTION "This is retention: memory that is still live after the same work."

static const struct cost_words cost_table[] = {
    {{"cpu", "samples"}, "CPU", "costs", "more CPU", "less CPU", COST_FLOW, .counted = " samples"},
    {{"wall"},
     "wall time",
     "takes",
     "more wall time",
     "less wall time",
     COST_FLOW,
     .counted = " samples"},
    {{"alloc", "alloc_space"},
     "allocated memory",
     "allocates",
     "more memory",
     "less memory",
     COST_FLOW,
     CHURN},
    {{"alloc_objects"},
     "allocations",
     "makes",
     "more allocations",
     "fewer allocations",
     COST_FLOW,
     CHURN},
    {{"heap", "inuse_space"},
     "live memory",
     "holds",
     "more live memory",
     "less live memory",
     COST_LEVEL,
     RETENTION},
    {{"inuse_objects"},
     "live objects",
     "holds",
     "more live objects",
     "fewer live objects",
     COST_LEVEL,
     RETENTION},
    {{"leak"},
     "leaked memory",
     "leaks",
     .kind = COST_GROWTH,
     "This is a leak: live memory keeps growing with the requests served."},
    {{"goroutine"}, "goroutines", "keeps", "more goroutines", "fewer goroutines", COST_LEVEL},
    {{"goroutine_leak"},
     "leaked goroutines",
     "leaks",
     .kind = COST_GROWTH,
     "This is a leak: goroutines keep piling up with the requests served.",
     " goroutines"},
    {{"waiting", "delay", "block", "mutex"},
     "waiting time",
     "waits",
     "longer",
     "less",
     COST_FLOW,
     "This is time off the CPU: on a lock, a sleep or I/O."},
    {{"contentions"}, "contentions", "blocks", "more often", "less often", COST_FLOW},
    {{"latency"}, "latency", "answers", "slower", "faster", COST_LEVEL},
    {{"resident"},
     "resident memory",
     "peaks at",
     "more resident memory",
     "less resident memory",
     COST_LEVEL},
};

const struct cost_words *cost_words_of(struct document *document, const json_t *measured)
{
    const char *type = inherited_text(document, measured, "type");

    for (size_t i = 0; i < ARRAY_LEN(cost_table); i++)
        for (size_t t = 0; t < ARRAY_LEN(cost_table[i].types); t++)
            if (!type || text_equal(cost_table[i].types[t], type))
                return &cost_table[i];

    const char *noun = format_name(document, type);
    struct cost_words other = {
        .types = {type},
        .noun = noun,
        .verb = "has",
        .more = document_printf(document, "more %s", noun),
        .less = document_printf(document, "less %s", noun),
    };

    return arena_copy(&document->arena, &other, sizeof(other));
}
