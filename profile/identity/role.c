#include "profile/identity/role.h"

#include <ctype.h>
#include <string.h>

#include "util/patterns.h"
#include "util/text.h"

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
    "vtable stub",
    "itable stub",
    "vtable chunks",
    "<interpreter trampoline>",
    "py_trampoline_evaluator",
    /* A signal's return address, between a handler and the code that it interrupted. */
    "__restore_rt",
    "__kernel_rt_sigreturn",
    "_sigtramp",
    /* dotnet-trace ends each stack of managed code with this. */
    "CPU_TIME",
    NULL,
};

static const char *const profilers[] = {
    "perf_signal_handler",
    "pprof::profiler::perf_signal_handler",
    "<pprof::backtrace::*",
    "backtrace::backtrace::libunwind::trace",
    "CpuProfiler::prof_handler",
    "ProfileHandler::SignalHandler",
    "Profiler::recordSample",
    "PerfEvents::signalHandler",
    "runtime.sigprof",
    "backtrace::backtrace::trace*",
    "Profiler::signalHandler",
    "ITimer::signalHandler",
    "CTimer::signalHandler",
    "WallClock::signalHandler",
    "ProfileData::Add",
    "stackprof_signal_handler",
    "__cyg_profile_func_*",
    "mcount",
    "_mcount",
    "__mcount_internal",
    "__fentry__",
    NULL,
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
    "runtime.mallocgc*",
    "pvalloc",
    "malloc_default",
    "do_rallocx",
    "mi_new*",
    "__wrap_*alloc",
    "__interceptor_*alloc",
    "__rustc::__r*alloc*",
    "<* as *::GlobalAlloc>::*",
    "<alloc::alloc::Global as *>::*",
    /* The hooks through which memory profilers see an allocation. */
    "MallocHook::*",
    "MallocHook_*",
    "NewHook",
    "*alloc_hook",
    "MallocTracer::*",
    "heaptrack_*alloc*",
    "memray::intercept::*",
    "memray::tracking_api::*",
    "bytehound::*",
    "ddprof::AllocationTracker::*",
    NULL,
};

static const char *const idlers[] = {
    "(idle)",
    "do_idle",
    "cpu_idle",
    "cpu_idle_loop",
    "cpu_startup_entry",
    "default_idle",
    "cpuidle_idle_call",
    "intel_idle*",
    "*native_safe_halt",
    "default_idle_call",
    "arch_cpu_idle",
    "cpu_do_idle",
    "cpuidle_enter*",
    "poll_idle",
    "mwait_idle*",
    "acpi_idle_*",
    "acpi_safe_halt",
    "cpu_idle_mwait",
    "BLOCKED_TIME",
    "AWAIT_TIME",
    NULL,
};

/* A program may have a function of such a name. Datadog's Node profiler has the first. */
static const char *const idle_roots[] = {"Idle",      "[idle]",    "<idle>", "swapper",
                                         "swapper/*", "swapper-*", NULL};

/* dotnet-trace samples every thread, whether it runs or not. */
static const char *const blocking_calls[] = {
    "*System.Threading.*Wait*",
    "*System.Threading.Thread.Sleep*",
    "*System.Threading.Thread.Join*",
    "*System.Threading.*GateThreadStart*",
    "*System.Threading.TimerQueue.TimerThread*",
    "*System.Net.Sockets.SocketAsyncEngine.EventLoop*",
    "*Interop*.WaitForSocketEvents*",
    "*Interop*.LowLevelMonitor_*Wait*",
    NULL,
};

/* In these, each run of digits stands as one '#'. */
static const char *const root_labels[] = {
    "P#",
    "T#",
    "T#:#",
    "T#x#*",
    "process #*",
    "thread (#*",
    "thread #*",
    "Thread #*",
    "pid #*",
    "tid #*",
    "pid:#",
    "tid:#",
    "#",
    "#/#",
    "*-#/#",
    "*-?/#",
    "[*tid=#]",
    "* tid=#*",
    "Process# *",
    "Process * (#)*",
    "(Non-Activities)",
    "Threads",
    "Thread (#*",
    NULL,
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
    if (!measure_is_memory(family) && patterns_match(idle_roots, name))
        return ROLE_IDLE_ROOT;
    if (text_equal(name, "UNMANAGED_CODE_TIME"))
        return ROLE_NATIVE_MARKER;
    if (family == FAMILY_CPU && strchr(name, '!') && patterns_match(blocking_calls, name))
        return ROLE_BLOCKING_CALL;
    return is_root_label(name) ? ROLE_ROOT_LABEL : ROLE_PROGRAM;
}
