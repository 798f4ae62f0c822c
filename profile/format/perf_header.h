/*
 * The line that opens a sample in `perf script` text. Each field may be absent, and a thread's name
 * may hold spaces and digits:
 *
 *     io worker 1  25290/25292 [003]  1463.815049:    2004008 cpu-clock:  rest
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct perf_header {
    const char *thread;
    size_t thread_length;
    const char *event;
    size_t event_length; /* 0 if absent */
    double seconds;      /* negative if absent */
    double period;       /* negative if absent */
    char *rest;          /* the only frame, or a tracepoint's arguments */
};

/* False unless the line has a time, or an event after a pid. The header points into the line. */
bool perf_header_parse(struct perf_header *header, char *line);
/* The last resort: a thread's name and a pid, and nothing else. */
bool perf_header_parse_bare(struct perf_header *header, char *line);
