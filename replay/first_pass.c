#include "replay/first_pass.h"

#include "replay/cpu_meter.h"
#include "replay/load/request_list.h"
#include "util/text.h"

/* Turns take longer than the rest of the warm-up, where both sides work at once. */
enum { MOST_TURNS = 32 };
/* A profiler that upsets the JIT is primed after the first pass, and that must still be early. */
enum { JIT_WARMUP_DIVISOR = 2 };

size_t first_pass_length(const struct workload *workload, size_t turn_requests)
{
    if (!workload->request_list)
        return 1;
    return MIN_OF(request_list_length(workload->request_list), MOST_TURNS * turn_requests);
}

size_t first_pass_within(const struct turns *turns, const struct warmup *warmup)
{
    const struct instance *instance = turns->instances;

    if (!warmup->is_known || !text_equal(instance->record.type, "cpu"))
        return 0;

    size_t divisor = recorder_sampler(instance->recorder)->upsets_jit ? JIT_WARMUP_DIVISOR : 1;

    return MIN_OF(first_pass_length(instance->context->workload, turns->turn_requests),
                  warmup->requests / divisor);
}

int first_pass_play(struct turns *turns, size_t requests, struct round_result *const *results,
                    struct error *err)
{
    struct round_result played[SIDE_COUNT] = {0};
    struct cpu_meter meters[SIDE_COUNT] = {0};
    size_t position = turns->position;

    if (requests == 0)
        return 0;
    for (size_t i = 0; i < turns->count; i++)
        cpu_meter_start(&meters[i], &turns->instances[i]);
    turns->position = 0;

    int status =
        turns_play(turns, requests, 0, (struct round_result *[]){&played[0], &played[1]}, err);

    turns->position += position;
    for (size_t i = 0; i < turns->count; i++) {
        /* A service that was already running has had its first time. */
        if (turns->instances[i].spec->run)
            results[i]->first_pass = (struct first_pass){
                cpu_meter_read_ns(&meters[i], &turns->instances[i]), played[i].requests};
        cpu_meter_release(&meters[i]);
    }
    return status;
}
