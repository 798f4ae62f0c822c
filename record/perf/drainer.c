#include "record/perf/drainer.h"

static void *drain_until_stopped(void *argument)
{
    struct drainer *drainer = argument;

    worker_ask_for_promptness();
    while (perf_events_wait(drainer->events, drainer->worker.stop_fd))
        perf_events_drain(drainer->events, drainer->decoder);
    return NULL;
}

int drainer_start(struct drainer *drainer, struct perf_events *events, struct decoder *decoder,
                  struct error *err)
{
    *drainer = (struct drainer){.events = events, .decoder = decoder};
    return worker_start(&drainer->worker, drain_until_stopped, drainer, err);
}

void drainer_finish(struct drainer *drainer)
{
    perf_events_switch(drainer->events, false);
    worker_stop(&drainer->worker);
    perf_events_drain(drainer->events, drainer->decoder);
}

void drainer_release(struct drainer *drainer)
{
    worker_stop(&drainer->worker);
}
