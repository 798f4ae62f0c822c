#include "replay/dependency/tally.h"

#include <stdlib.h>
#include <string.h>

#include "replay/dependency/protocol/sql.h"
#include "replay/dependency/stub.h"
#include "replay/traffic/route.h"
#include "util/text.h"

/* All keys look alike in a Redis statement, so a second GET is as a rule another lookup. */
enum { LEAST_REPEATS = 2, LEAST_REDIS_REPEATS = 3 };

/* One dependency, as both sides have it. */
struct pair {
    struct dependency *sides[SIDE_COUNT];
    uint32_t number;
    bool is_http;
    struct strlist patterns;
    struct router router;
    struct intern_table texts;
    size_t first_statement;
};

/* One side's calls in one request, while they are being added up. */
struct growing_calls {
    struct statement_calls *items;
    size_t count;
    size_t capacity;
};

void tally_list_dependencies(struct call_counts *counts,
                             struct dependencies *const sides[SIDE_COUNT], struct strlist *warnings)
{
    for (int side = 0; side < SIDE_COUNT; side++) {
        for (size_t i = 0; i < sides[side]->count; i++) {
            const struct dependency_settings *settings = sides[side]->items[i].settings;

            if (!dependencies_find(sides[1 - side], settings->name))
                strlist_addf(warnings,
                             "only the %s has the dependency '%s', so its calls are not compared",
                             sides[side]->spec.side, settings->name);
            else if (side == SIDE_CANDIDATE)
                *ARRAY_PUSH(counts->dependencies, counts->dependency_count,
                            counts->dependency_capacity) = (struct counted_dependency){
                    .name = arena_strdup(&counts->arena, settings->name),
                    .kind = arena_strdup(&counts->arena, settings->kind)};
        }
    }
}

static bool is_command(const char *statement)
{
    return strcmp(statement, STATEMENT_CONNECT) != 0 && strcmp(statement, STATEMENT_PING) != 0 &&
           strcmp(statement, STATEMENT_ROUND_TRIP) != 0;
}

static bool is_http_call(const struct pair *pair, const char *logged)
{
    return pair->is_http && is_command(logged) && strchr(logged, ' ');
}

static void add_text(struct pair *pair, const char *logged, struct buffer *text)
{
    if (!is_http_call(pair, logged)) {
        buffer_add_text(text, logged);
        return;
    }

    AUTO_FREE char *method = xstrndup(logged, strcspn(logged, " "));
    AUTO_BUFFER route = {0};

    router_learn(&pair->router, method, strchr(logged, ' ') + 1, &route);
    text_add_utf8(text, route.data, route.length);
}

/* One router serves both sides, so that they fold the same segments. */
static void learn_routes(struct pair *pair)
{
    size_t crowded_count = SIZE_MAX;

    for (int side = 0; side < SIDE_COUNT; side++) {
        const struct dependency *dependency = pair->sides[side];

        strlist_add_all(&pair->patterns, dependency->stub ? stub_routes(dependency->stub)
                                                          : &dependency->settings->routes);
    }
    pair->router.patterns = &pair->patterns;
    while (crowded_count != pair->router.crowded_count) {
        crowded_count = pair->router.crowded_count;
        for (int side = 0; side < SIDE_COUNT; side++) {
            const struct intern_table *logged = &pair->sides[side]->log->statements;

            for (size_t i = 0; i < logged->count; i++) {
                AUTO_BUFFER text = {0};

                add_text(pair, logged->keys[i].bytes, &text);
            }
        }
    }
}

static struct counted_statement describe_statement(struct call_counts *counts,
                                                   const struct pair *pair, const char *text)
{
    bool is_redis = text_equal(counts->dependencies[pair->number].kind, "redis");
    bool is_sql = !is_redis && !pair->is_http;
    AUTO_BUFFER subject = {0};

    if (is_sql)
        sql_add_subject(&subject, text);
    return (struct counted_statement){
        .dependency = pair->number,
        .text = arena_strdup(&counts->arena, text),
        .subject = arena_strdup(&counts->arena, buffer_text(&subject)),
        .least_repeats = !is_command(text) || (is_sql && sql_is_control(text)) ? 0
                         : is_redis                                            ? LEAST_REDIS_REPEATS
                                                                               : LEAST_REPEATS,
        /* A change cannot lower the price of its own calls. */
        .latency_ns = (double)MAX_OF(pair->sides[SIDE_BASELINE]->settings->latency_ns,
                                     pair->sides[SIDE_CANDIDATE]->settings->latency_ns),
    };
}

static void consult_recording(const struct pair *pair, enum side side, const char *logged,
                              struct counted_statement *statement)
{
    struct stub *stub = pair->sides[side]->stub;

    if (!stub || !is_http_call(pair, logged))
        return;

    AUTO_FREE char *method = xstrndup(logged, strcspn(logged, " "));
    int64_t latency_ns = 0;

    statement->is_unrecorded[side] |=
        !stub_look_up(stub, method, strchr(logged, ' ') + 1, &latency_ns);
    if (statement->latency_ns == 0)
        statement->latency_ns = (double)latency_ns;
}

static uint32_t find_statement(struct call_counts *counts, struct pair *pair, enum side side,
                               const char *logged)
{
    AUTO_BUFFER text = {0};

    add_text(pair, logged, &text);

    size_t number = pair->first_statement + intern_add_text(&pair->texts, buffer_text(&text));

    if (number == counts->statement_count) {
        struct counted_statement statement = describe_statement(counts, pair, buffer_text(&text));

        *ARRAY_PUSH(counts->statements, counts->statement_count, counts->statement_capacity) =
            statement;
    }
    consult_recording(pair, side, logged, &counts->statements[number]);
    return (uint32_t)number;
}

static void add_call(struct growing_calls *calls, uint32_t statement, const struct call *call)
{
    size_t at = calls->count;

    while (at > 0 && calls->items[at - 1].statement != statement)
        at--;
    if (at == 0) {
        *ARRAY_PUSH(calls->items, calls->count, calls->capacity) =
            (struct statement_calls){.statement = statement};
        at = calls->count;
    }

    struct statement_calls *sum = &calls->items[at - 1];

    sum->count++;
    sum->rows += (double)call->rows;
    sum->bytes += (double)call->bytes;
    sum->duration_ns += (double)call->duration_ns;
}

static void tally_side(struct call_counts *counts, struct pair *pair, enum side side,
                       struct growing_calls *requests, struct strlist *warnings)
{
    const struct call_log *log = pair->sides[side]->log;
    const char *name = counts->dependencies[pair->number].name;
    AUTO_FREE uint32_t *numbers = xcalloc(log->statements.count + 1, sizeof(*numbers));

    for (size_t i = 0; i < log->statements.count; i++)
        numbers[i] = find_statement(counts, pair, side, log->statements.keys[i].bytes);
    for (size_t i = 0; i < log->count; i++) {
        const struct call *call = &log->calls[i];

        if (call->period < counts->request_count)
            add_call(&requests[call->period], numbers[call->statement], call);
        else
            counts->statements[numbers[call->statement]].idle_calls[side]++;
    }
    for (size_t i = 0; i < log->warnings.count; i++)
        strlist_addf_once(warnings, "the dependency '%s' %s", name, log->warnings.items[i]);
    if (log->count == 0 && log->warnings.count == 0)
        strlist_addf_once(warnings,
                          "no request made a call to the dependency '%s'; check that the service "
                          "takes its address from the variable that 'env' names",
                          name);
}

void tally_calls(struct call_counts *counts, struct dependencies *const sides[SIDE_COUNT],
                 struct strlist *warnings)
{
    size_t request_count = counts->request_count;
    AUTO_FREE struct growing_calls *growing =
        xcalloc(SIDE_COUNT * request_count + 1, sizeof(*growing));

    for (uint32_t i = 0; i < counts->dependency_count; i++) {
        struct pair pair = {.number = i,
                            .is_http = text_equal(counts->dependencies[i].kind, "http"),
                            .first_statement = counts->statement_count};

        for (int side = 0; side < SIDE_COUNT; side++)
            pair.sides[side] = dependencies_find(sides[side], counts->dependencies[i].name);
        if (pair.is_http)
            learn_routes(&pair);
        for (enum side side = 0; side < SIDE_COUNT; side++)
            tally_side(counts, &pair, side, growing + side * request_count, warnings);
        strlist_release(&pair.patterns);
        router_release(&pair.router);
        intern_release(&pair.texts);
    }
    for (size_t i = 0; i < SIDE_COUNT * request_count; i++) {
        struct served_request *request =
            &counts->requests[i % request_count].sides[i / request_count];

        request->call_count = growing[i].count;
        if (growing[i].count > 0)
            request->calls = arena_copy(&counts->arena, growing[i].items,
                                        growing[i].count * sizeof(*growing[i].items));
        free(growing[i].items);
    }
}
