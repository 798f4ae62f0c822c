/* A thread that empties the rings into a decoder for as long as a window is open. */
#pragma once

#include "record/perf/events.h"
#include "record/sampler/worker.h"

/* A zeroed one is stopped. */
struct drainer {
    struct perf_events *events;
    struct decoder *decoder;
    struct worker worker;
};

int drainer_start(struct drainer *drainer, struct perf_events *events, struct decoder *decoder,
                  struct error *err);
/* Switches the events off, and hands over what the rings still hold. */
void drainer_finish(struct drainer *drainer);
void drainer_release(struct drainer *drainer);
