#include "profile/identity/role.h"

#include <ctype.h>
#include <string.h>

#include "util/patterns.h"

/* Patterns, each list ending in NULL. */
static const char *const thread_entries[] = {"__libc_start_main", "__libc_start_call_main",
                                             "start_thread", NULL};

static const char *const glue[] = {
    "(root)",
    "runtime.goexit",
    "Interpreter",
    "call_stub",
    "StubRoutines (*)",
    "I2C/C2I adapters*",
    "Builtins_InterpreterEntryTrampoline",
    "Builtin:InterpreterEntryTrampoline",
    "Builtins_BaselineOutOfLinePrologue",
    "Builtins_*Handler",
    "BytecodeHandler:*",
    NULL,
};

static const char *const profilers[] = {
    "perf_signal_handler",       "pprof::profiler::perf_signal_handler",
    "<pprof::backtrace::*",      "backtrace::backtrace::libunwind::trace",
    "CpuProfiler::prof_handler", "ProfileHandler::SignalHandler",
    "Profiler::recordSample",    "PerfEvents::signalHandler",
    "runtime.sigprof",           NULL,
};

static const char *const allocators[] = {
    "malloc",
    "calloc",
    "realloc",
    "reallocarray",
    "posix_memalign",
    "aligned_alloc",
    "memalign",
    "valloc",
    "mallocx",
    "rallocx",
    "operator new*",
    "je_*",
    "_rjem_*",
    "tc_*alloc",
    "tc_new*",
    "tcmalloc::*",
    "mi_*alloc*",
    "prof_backtrace*",
    "prof_alloc_prep",
    "prof_tctx_create",
    "imalloc",
    "imalloc_body",
    "newImpl<*",
    "fallback_impl<*",
    "__rust_*alloc*",
    "__rdl_*alloc*",
    "__rg_*alloc*",
    "alloc::alloc::*alloc*",
    "std::*allocator*<*>::allocate",
    "[libjemalloc*",
    "[libtcmalloc*",
    "__gnu_cxx::new_allocator<*>::allocate",
    "runtime.mallocgc",
    NULL,
};

static const char *const idlers[] = {
    "(idle)",       "do_idle",           "cpu_idle",   "cpu_idle_loop",     "cpu_startup_entry",
    "default_idle", "cpuidle_idle_call", "intel_idle", "*native_safe_halt", NULL,
};

/* In these, each run of digits stands as one '#'. */
static const char *const root_labels[] = {
    "P#",        "T#",     "T#:#",     "T#x#*",    "process #*", "thread (#*", "thread #*",
    "Thread #*", "pid #*", "tid #*",   "pid:#",    "tid:#",      "#",          "#/#",
    "*-#/#",     "*-?/#",  "[*tid=#]", "* tid=#*", NULL,
};

static bool is_root_label(const char *name)
{
    char shape[128];
    size_t length = 0;

    for (; *name && length + 1 < sizeof(shape); name++) {
        if (!isdigit((unsigned char)*name))
            shape[length++] = *name;
        else if (length == 0 || shape[length - 1] != '#')
            shape[length++] = '#';
    }
    shape[length] = '\0';
    return patterns_match(root_labels, shape);
}

enum frame_role frame_role(const char *name, enum measure_family family)
{
    if (patterns_match(glue, name))
        return ROLE_GLUE;
    if (patterns_match(thread_entries, name))
        return ROLE_THREAD_ENTRY;
    if (patterns_match(profilers, name) ||
        (measure_is_memory(family) && patterns_match(allocators, name)))
        return ROLE_TOOL;
    if (!measure_is_memory(family) && patterns_match(idlers, name))
        return ROLE_IDLE;
    return is_root_label(name) ? ROLE_ROOT_LABEL : ROLE_PROGRAM;
}
