/* Frames that tell of the profiler, the allocator or the process, and not of the program. */
#pragma once

#include "profile/measure.h"

enum frame_role {
    ROLE_PROGRAM,
    ROLE_THREAD_ENTRY,  /* kept; above it are only the process's name and start-up stubs */
    ROLE_ROOT_LABEL,    /* dropped at the root: a pid or a tid */
    ROLE_GLUE,          /* dropped anywhere: only some profilers show it */
    ROLE_TOOL,          /* dropped with all that it calls: the profiler, the allocator */
    ROLE_IDLE,          /* the whole stack is dropped */
    ROLE_IDLE_ROOT,     /* the same, but only at the root */
    ROLE_BLOCKING_CALL, /* kept; a .NET method that waits in native code */
    ROLE_NATIVE_MARKER, /* dropped; under a blocking call, the whole stack is */
};

/* By the cleaned name. An allocator's time is the program's; its memory is its callers'. */
enum frame_role frame_role(const char *name, enum measure_family family);
