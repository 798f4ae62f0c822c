#include "stats/model/library.h"

#include "util/text.h"

static const char *const files[] = {
    "/usr/include/*",
    "/usr/lib/*",
    "/usr/local/go/*",
    "*node_modules/*",
    "node:*",
    "*-packages/*",
    "*/lib/python3*",
    "<frozen *",
    "*/pkg/mod/*",
    "*vendor/*",
    "*/.cargo/*",
    "/rustc/*",
    NULL,
};
static const char *const modules[] = {"*lib*.so*", NULL};
/* Standard libraries, for profiles that have no files: Go's, then Java's, C++'s and Rust's. */
static const char *const names[] = {
    "bufio.*",   "bytes.*",    "compress/*", "crypto/*", "database/sql*", "encoding/*", "fmt.*",
    "html/*",    "internal/*", "io.*",       "math*.*",  "net.*",         "net/*",      "os.*",
    "reflect.*", "regexp*.*",  "runtime.*",  "slices.*", "sort.*",        "strconv.*",  "strings.*",
    "sync.*",    "syscall.*",  "text/*",     "time.*",   "java.*",        "java/*",     "jdk.*",
    "jdk/*",     "sun.*",      "sun/*",      "std::*",   "core::*",       "alloc::*",   NULL,
};
static const char *const schedulers[] = {"runtime.mcall",
                                         "runtime.mstart*",
                                         "runtime.wakep",
                                         "runtime.newproc*",
                                         "runtime.ready*",
                                         "runtime.gcDrainMarkWorkerIdle",
                                         NULL};
static const char *const system_calls[] = {"*syscall*.*Syscall*", "runtime.futex", "runtime.usleep",
                                           "runtime.epollwait", NULL};

static bool matches_any(const char *const *patterns, const char *text)
{
    while (*patterns && !text_matches(*patterns, text))
        patterns++;
    return *patterns != NULL;
}

bool function_is_library(const struct dataset_function *function)
{
    return matches_any(files, function->file) || matches_any(modules, function->module) ||
           matches_any(names, function->name);
}

bool function_is_scheduler(const struct dataset_function *function)
{
    return matches_any(schedulers, function->name);
}

bool function_is_system_call(const struct dataset_function *function)
{
    return matches_any(system_calls, function->name);
}
