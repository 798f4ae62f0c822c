/* What counts as a change in a route's calls. */
#include "stats/test/calls.h"

#include <math.h>

#include "tests/unit/check.h"
#include "util/random.h"

enum { BATCH, SINGLE, OTHER, COMMIT, REDIS_GET, QUOTE, STATEMENT_COUNT };
enum { REQUESTS = 40 };
#define CALL_NS 100e3
#define ROUTE_NS 5e6
#define PERIOD_NS 10e6
#define IDLE_NS 1.5e9

/* One route, whose every request makes these calls. */
static struct call_counts make_counts(const double calls[SIDE_COUNT][STATEMENT_COUNT])
{
    static const struct counted_statement statements[STATEMENT_COUNT] = {
        {0, "SELECT * FROM items WHERE id IN (?)", "select items", 2},
        {0, "SELECT * FROM items WHERE id = ?", "select items", 2},
        {0, "SELECT * FROM users", "select users", 2},
        {0, "COMMIT", "commit ", 0},
        {1, "GET ?", "", 3},
        {2, "GET /quote", "", 2, 20e6},
    };
    struct call_counts counts = {.statement_count = STATEMENT_COUNT,
                                 .request_count = REQUESTS,
                                 .requests = xcalloc(REQUESTS, sizeof(struct counted_request)),
                                 .idle_ns = IDLE_NS};

    counts.statements = memcpy(xmalloc(sizeof(statements)), statements, sizeof(statements));
    strlist_add(&counts.routes, "GET /orders");
    for (size_t i = 0; i < REQUESTS; i++) {
        for (int side = 0; side < SIDE_COUNT; side++) {
            struct statement_calls *all = arena_alloc(&counts.arena, STATEMENT_COUNT, sizeof(*all));

            for (uint32_t k = 0; k < STATEMENT_COUNT; k++)
                all[k] =
                    (struct statement_calls){k, calls[side][k], 0, 0, calls[side][k] * CALL_NS};
            counts.requests[i].sides[side] = (struct served_request){
                200, ROUTE_NS,        PERIOD_NS,
                all, STATEMENT_COUNT, arena_alloc(&counts.arena, 3, sizeof(double))};
        }
    }
    return counts;
}

/* Compares and releases the counts. A finding that fails ends in "!". */
static void assert_findings(const char *label, struct call_counts *counts, const char *expected)
{
    struct call_comparison comparison;
    AUTO_BUFFER found = {0};

    calls_compare(counts, 0.1, &comparison);
    for (size_t i = 0; i < comparison.finding_count; i++)
        buffer_printf(&found, "%s%s%s", i ? " " : "",
                      call_change_names[comparison.findings[i].change],
                      comparison.findings[i].fails ? "!" : "");
    if (strcmp(buffer_text(&found), expected) != 0)
        fail_msg("%s: '%s', not '%s'", label, buffer_text(&found), expected);
    assert_int_equal(comparison.decision.kind,
                     strchr(expected, '!') ? DECISION_REGRESSED : DECISION_CLEARED);
    call_comparison_release(&comparison);
    call_counts_release(counts);
}

static void only_a_new_repeat_or_a_costly_call_fails(UNUSED void **state)
{
    static const struct {
        const char *label;
        double calls[SIDE_COUNT][STATEMENT_COUNT];
        const char *findings;
    } rows[] = {
        {"no change", {{[SINGLE] = 10}, {[SINGLE] = 10}}, ""},
        {"a batch becomes a loop", {{[BATCH] = 1}, {[SINGLE] = 10}}, "repeated!"},
        {"a query runs twice", {{[SINGLE] = 1}, {[SINGLE] = 2}}, "repeated!"},
        {"an old loop doubles", {{[SINGLE] = 10}, {[SINGLE] = 20}}, "repeated!"},
        {"an old loop's query is edited", {{[SINGLE] = 10}, {[BATCH] = 10}}, ""},
        {"an old loop's table is renamed", {{[SINGLE] = 10}, {[OTHER] = 10}}, ""},
        {"an edited loop and one more query",
         {{[SINGLE] = 10}, {[BATCH] = 10, [OTHER] = 1}},
         "added"},
        {"a loop becomes a batch", {{[SINGLE] = 10}, {[BATCH] = 1}}, "removed"},
        {"a second transaction", {{[COMMIT] = 1}, {[COMMIT] = 2}}, "added"},
        {"a second key", {{[REDIS_GET] = 1}, {[REDIS_GET] = 2}}, "added"},
        {"a loop over keys", {{[REDIS_GET] = 1}, {[REDIS_GET] = 8}}, "repeated!"},
        {"a slow remote call", {{0}, {[QUOTE] = 1}}, "added!"},
        {"a query in place of a remote call", {{[QUOTE] = 1}, {[OTHER] = 1}}, "removed added"},
    };

    for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
        struct call_counts counts = make_counts(rows[i].calls);

        assert_findings(rows[i].label, &counts, rows[i].findings);
    }
}

static const double one_query[SIDE_COUNT][STATEMENT_COUNT] = {{[SINGLE] = 1}, {[SINGLE] = 1}};

static void a_statement_is_slower_only_by_a_wide_margin(UNUSED void **state)
{
    static const struct {
        const char *label;
        double duration_ns;
        double cpu_ns;
        const char *findings;
    } rows[] = {
        {"a little", 3 * CALL_NS, 2 * CALL_NS, ""},
        {"within the route's tolerance", 5 * CALL_NS, 4 * CALL_NS, "slower"},
        {"a lost index", 12 * CALL_NS, 11 * CALL_NS, "slower!"},
        {"the same in a server that runs elsewhere", 12 * CALL_NS, NAN, "slower!"},
        {"a server that waits for a core", 30 * CALL_NS, 0, ""},
        {"a statement that sleeps", 200 * CALL_NS, 0, "slower!"},
    };
    struct random random = {1};

    for (size_t row = 0; row < ARRAY_LEN(rows); row++) {
        struct call_counts counts = make_counts(one_query);

        for (size_t i = 0; i < REQUESTS; i++) {
            struct served_request *sides = counts.requests[i].sides;

            sides[SIDE_CANDIDATE].calls[SINGLE].duration_ns = rows[row].duration_ns;
            sides[SIDE_CANDIDATE].cpu_ns[0] = rows[row].cpu_ns;
            /* A busy machine delays every other call. */
            for (int side = 0; side < SIDE_COUNT; side++)
                sides[side].calls[SINGLE].duration_ns += 5e6 * (double)random_below(&random, 2);
        }
        assert_findings(rows[row].label, &counts, rows[row].findings);
    }
}

static void an_unrecorded_call_fails_only_where_it_is_new(UNUSED void **state)
{
    for (int is_old = 0; is_old < 2; is_old++) {
        struct call_counts counts = make_counts(one_query);

        counts.requests[0].sides[SIDE_CANDIDATE].calls[QUOTE].count = 1;
        counts.statements[QUOTE].is_unrecorded[SIDE_CANDIDATE] = true;
        counts.statements[QUOTE].is_unrecorded[SIDE_BASELINE] = is_old;
        assert_findings("unrecorded", &counts, is_old ? "unrecorded" : "unrecorded!");
    }
}

static void a_new_poller_of_the_same_statement_is_no_finding(UNUSED void **state)
{
    for (uint64_t seed = 0; seed < 200; seed++) {
        struct random random = {seed};
        struct call_counts counts = make_counts(one_query);
        double burst = (double)(1 + random_below(&random, 20));
        double interval_ns =
            PERIOD_NS * (0.2 + 20 * random_fraction(&random) * random_fraction(&random));
        double next_ns = interval_ns * random_fraction(&random);

        counts.statements[SINGLE].idle_calls[SIDE_CANDIDATE] = burst * IDLE_NS / interval_ns;
        for (size_t i = 0; i < REQUESTS; i++) {
            while (next_ns < (double)(i + 1) * PERIOD_NS) {
                counts.requests[i].sides[SIDE_CANDIDATE].calls[SINGLE].count += burst;
                next_ns += interval_ns;
            }
        }
        assert_findings("poller", &counts, "");
    }
}

static void a_cache_that_expires_by_the_clock_is_no_finding(UNUSED void **state)
{
    struct random random = {1};
    struct call_counts counts = make_counts(one_query);

    for (size_t i = 0; i < REQUESTS; i++)
        for (int side = 0; side < SIDE_COUNT; side++)
            counts.requests[i].sides[side].calls[SINGLE].count +=
                10 * (double)random_below(&random, 2);
    assert_findings("cache", &counts, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_new_repeat_or_a_costly_call_fails),
        cmocka_unit_test(a_statement_is_slower_only_by_a_wide_margin),
        cmocka_unit_test(an_unrecorded_call_fails_only_where_it_is_new),
        cmocka_unit_test(a_new_poller_of_the_same_statement_is_no_finding),
        cmocka_unit_test(a_cache_that_expires_by_the_clock_is_no_finding),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
