#include "replay/count_pass.h"

#include <stdlib.h>
#include <string.h>

#include "replay/dependency/tally.h"
#include "replay/load/request_list.h"
#include "util/clock.h"
#include "util/log.h"

/* Calls that come this soon after the last response are still its own. */
#define SETTLE_NS (250 * NS_PER_MS)
/* Work that recurs more rarely than this cannot hit enough requests to become a finding. */
#define IDLE_NS (1500 * NS_PER_MS)
enum { FEWEST_ROUTE_REQUESTS = 20, MOST_ROUTE_REQUESTS = 100, MOST_REQUESTS = 20000 };
enum { LATE_FACTOR = 3 };

struct count_pass {
    const struct round_spec *spec;
    const struct request_list *list;
    struct call_counts *counts;
    size_t *positions; /* in the list, by request */
    size_t position_capacity;
    /* The sides that run now: both, or one if they cannot run at once. */
    int first_side;
    int end_side;
    struct instance instances[SIDE_COUNT];
    struct dependencies *dependencies[SIDE_COUNT];
    struct response_log *responses[SIDE_COUNT];
    int64_t period_start_ns[SIDE_COUNT];
};

/* A request's period is its number in the counts, and the idle period follows the last. */
static void begin_period(struct count_pass *pass, int side, size_t number)
{
    struct call_counts *counts = pass->counts;
    struct served_request *ended = number > 0 ? &counts->requests[number - 1].sides[side] : NULL;
    double *cpu_ns = arena_alloc(&counts->arena, counts->dependency_count, sizeof(*cpu_ns));

    /* Until a period ends, its `cpu_ns` holds the servers' times at its start. */
    for (size_t i = 0; i < counts->dependency_count; i++) {
        cpu_ns[i] = dependency_cpu_ns(
            dependencies_find(pass->dependencies[side], counts->dependencies[i].name));
        if (ended)
            ended->cpu_ns[i] = cpu_ns[i] - ended->cpu_ns[i];
    }
    if (number < counts->request_count)
        counts->requests[number].sides[side].cpu_ns = cpu_ns;
    if (ended)
        ended->period_ns = (double)(clock_now_ns() - pass->period_start_ns[side]);
    pass->period_start_ns[side] = clock_now_ns();
    dependencies_set_period(pass->dependencies[side], (uint32_t)number);
}

/* While one side serves the request, the other can finish what it does after responding. */
static int send_request(struct count_pass *pass, size_t number, struct error *err)
{
    for (int side = pass->first_side; side < pass->end_side; side++) {
        struct served_request *served = &pass->counts->requests[number].sides[side];
        struct response_log *log = pass->responses[side];
        struct load_batch batch = {
            .first = pass->positions[number], .count = 1, .response_log = log};

        begin_period(pass, side, number);
        if (instance_begin_batch(&pass->instances[side], &batch, err) < 0 ||
            instance_play(&pass->instances[side], &batch, err) < 0)
            return -1;
        served->status = log->responses[log->count - 1].status;
        served->latency_ns = (double)log->responses[log->count - 1].latency_ns;
    }
    return 0;
}

/* How many more requests each route is to get, and their sum. */
struct quotas {
    size_t *by_route;
    size_t *sent;
    size_t total;
};

static void set_quotas(struct quotas *quotas, const struct request_list *list, size_t most)
{
    quotas->total = 0;
    memset(quotas->by_route, 0, list->routes.count * sizeof(*quotas->by_route));
    for (size_t i = 0; i < list->count; i++)
        quotas->by_route[list->entries[i].route]++;
    for (size_t i = 0; i < list->routes.count; i++) {
        size_t wanted =
            quotas->by_route[i] ? CLAMP(quotas->by_route[i], FEWEST_ROUTE_REQUESTS, most) : 0;

        quotas->by_route[i] = wanted - MIN_OF(wanted, quotas->sent[i]);
        quotas->total += quotas->by_route[i];
    }
}

/*
 * Goes through the list in order, as often as its rarest route needs, and skips surplus reads. Once
 * the time is up, it goes on for the routes that have too few requests to show anything.
 */
static int choose_and_send_requests(struct count_pass *pass, int64_t limit_ns, struct error *err)
{
    const struct request_list *list = pass->list;
    struct call_counts *counts = pass->counts;
    AUTO_FREE size_t *by_route = xcalloc(list->routes.count, sizeof(*by_route));
    AUTO_FREE size_t *sent = xcalloc(list->routes.count, sizeof(*sent));
    struct quotas quotas = {by_route, sent, 0};
    int64_t start_ns = clock_now_ns();
    bool is_late = false;

    set_quotas(&quotas, list, MOST_ROUTE_REQUESTS);
    for (size_t at = 0; quotas.total > 0; at = at + 1 < list->count ? at + 1 : 0) {
        const struct request_list_entry *entry = &list->entries[at];
        size_t count = counts->request_count;

        if (!by_route[entry->route] && method_only_reads(entry->method) && !entry->is_link_source)
            continue;
        *ARRAY_PUSH(pass->positions, count, pass->position_capacity) = at;
        *ARRAY_PUSH(counts->requests, counts->request_count, counts->request_capacity) =
            (struct counted_request){.route = entry->route};
        if (send_request(pass, count - 1, err) < 0)
            return -1;
        sent[entry->route]++;
        quotas.total -= by_route[entry->route] > 0;
        by_route[entry->route] -= by_route[entry->route] > 0;
        if (count >= MOST_REQUESTS || clock_now_ns() - start_ns > LATE_FACTOR * limit_ns)
            break;
        if (!is_late && clock_now_ns() - start_ns > limit_ns) {
            is_late = true;
            set_quotas(&quotas, list, FEWEST_ROUTE_REQUESTS);
        }
    }
    return 0;
}

static int repeat_requests(struct count_pass *pass, struct error *err)
{
    for (size_t i = 0; i < pass->counts->request_count; i++)
        if (send_request(pass, i, err) < 0)
            return -1;
    return 0;
}

static int watch_idle_services(struct count_pass *pass, struct error *err)
{
    if (clock_sleep(SETTLE_NS, err) < 0)
        return -1;
    for (int side = pass->first_side; side < pass->end_side; side++)
        begin_period(pass, side, pass->counts->request_count);
    if (clock_sleep(IDLE_NS, err) < 0)
        return -1;
    for (int side = pass->first_side; side < pass->end_side; side++)
        dependencies_set_period(pass->dependencies[side], PERIOD_NONE);
    pass->counts->idle_ns = (double)(clock_now_ns() - pass->period_start_ns[pass->first_side]);
    return 0;
}

static int count_calls(struct count_pass *pass, int64_t limit_ns, struct error *err)
{
    for (int side = pass->first_side; side < pass->end_side; side++)
        if (instance_start(&pass->instances[side], pass->spec->context, pass->spec->services[side],
                           NULL, err) < 0)
            return -1;
    for (int side = pass->first_side; side < pass->end_side; side++)
        if (instance_connect(&pass->instances[side], err) < 0)
            return -1;
    if ((pass->first_side == 0 ? choose_and_send_requests(pass, limit_ns, err)
                               : repeat_requests(pass, err)) < 0)
        return -1;
    return watch_idle_services(pass, err);
}

static int count_sides(struct count_pass *pass, int64_t limit_ns, struct error *err)
{
    int at_once = pass->spec->is_exclusive ? 1 : SIDE_COUNT;
    int status = 0;

    for (pass->first_side = 0; pass->first_side < SIDE_COUNT && status == 0;
         pass->first_side += at_once) {
        pass->end_side = pass->first_side + at_once;
        status = count_calls(pass, limit_ns / SIDE_COUNT * at_once, err);
        for (int side = pass->first_side; side < pass->end_side; side++) {
            instance_release(&pass->instances[side]);
            dependencies_end_counting(pass->dependencies[side]);
        }
    }
    return status;
}

int count_pass_run(const struct round_spec *spec, int64_t limit_ns, struct call_counts *counts,
                   struct strlist *warnings, struct error *err)
{
    struct count_pass pass = {spec, spec->context->workload->request_list, counts};

    log_progress("Counting the calls to dependencies");
    for (int side = 0; side < SIDE_COUNT; side++) {
        pass.dependencies[side] = spec->services[side]->dependencies;
        pass.responses[side] = response_log_new(pass.list);
        dependencies_begin_counting(pass.dependencies[side]);
    }
    for (uint32_t i = 0; i < pass.list->routes.count; i++)
        strlist_add(&counts->routes, request_list_route_name(pass.list, i));
    tally_list_dependencies(counts, pass.dependencies, warnings);

    int status = count_sides(&pass, limit_ns, err);

    if (status == 0)
        tally_calls(counts, pass.dependencies, warnings);
    for (int side = 0; side < SIDE_COUNT; side++)
        response_log_free(pass.responses[side]);
    free(pass.positions);
    return status;
}
