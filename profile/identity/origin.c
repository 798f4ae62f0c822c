#include "profile/identity/origin.h"

#include <ctype.h>
#include <string.h>

#include "util/alloc.h"
#include "util/patterns.h"

static const char *const dependency_folders[] = {
    "node_modules", "site-packages", "dist-packages", "vendor", "vendored", "third_party",
    "third-party",  "thirdparty",    "3rdparty",      "_deps",  ".cargo",   "vcpkg_installed",
};
static const char *const system_files[] = {"/usr/include/*",
                                           "/usr/lib/*",
                                           "/usr/local/go/*",
                                           "node:*",
                                           "*/lib/python3*",
                                           "<frozen *",
                                           "*/pkg/mod/*",
                                           "/rustc/*",
                                           "*/lib/ruby/*",
                                           "*/gems/*/gems/*",
                                           "*/rubygems-integration/*",
                                           "<internal:*",
                                           "/usr/share/php/*",
                                           NULL};
static const char *const system_modules[] = {
    "/lib/*",      "/lib64/*",   "/usr/lib*/*", "libc.so*",    "libc-2.*", "libm.so*",
    "libstdc++.*", "libgcc_s.*", "ld-linux*",   "libpthread*", NULL};
static const char *const standard_names[] = {"java.*", "java/*", "jdk.*",   "jdk/*",    "sun.*",
                                             "sun/*",  "std::*", "core::*", "alloc::*", NULL};
static const char *const go_standard_packages[] = {
    "bufio", "bytes",   "compress/*", "crypto/*", "database/sql*", "encoding/*",
    "fmt",   "html/*",  "internal/*", "io",       "math*",         "net",
    "net/*", "os",      "reflect",    "regexp*",  "runtime",       "slices",
    "sort",  "strconv", "strings",    "sync",     "syscall",       "text/*",
    "time",  NULL};
static const char *const schedulers[] = {"runtime.mcall",
                                         "runtime.mstart*",
                                         "runtime.wakep",
                                         "runtime.newproc*",
                                         "runtime.ready*",
                                         "runtime.gcDrainMarkWorkerIdle",
                                         NULL};
static const char *const system_calls[] = {"*syscall*.*Syscall*", "runtime.futex", "runtime.usleep",
                                           "runtime.epollwait", NULL};

bool path_is_in_dependency_folder(const char *path)
{
    for (const char *end; (end = strchr(path, '/')); path = end + 1)
        for (size_t i = 0; i < ARRAY_LEN(dependency_folders); i++)
            if (strlen(dependency_folders[i]) == (size_t)(end - path) &&
                text_starts_with(path, dependency_folders[i]))
                return true;
    return false;
}

/*
 * Go writes "io.Copy", "io.(*pipe).read" and "io.copyBuffer.func1". A JVM's "io.acme.Pricing.quote"
 * differs in having a class after a lower-case part, and then a method.
 */
static bool is_go_standard(const char *name)
{
    const char *dot = strchr(name, '.');

    if (!dot)
        return false;

    AUTO_FREE char *package = xstrndup(name, (size_t)(dot - name));

    for (const char *at = strchr(dot + 1, '.'); at; at = strchr(at + 1, '.'))
        if (islower((unsigned char)dot[1]) && isupper((unsigned char)at[1]) && strchr(at + 1, '.'))
            return false;
    return patterns_match(go_standard_packages, package);
}

bool function_looks_like_library(const struct dataset_function *function)
{
    return path_is_in_dependency_folder(function->file) ||
           patterns_match(system_files, function->file) ||
           patterns_match(system_modules, function->module) ||
           patterns_match(standard_names, function->name) || is_go_standard(function->name);
}

bool function_is_scheduler(const struct dataset_function *function)
{
    return patterns_match(schedulers, function->name);
}

bool function_is_system_call(const struct dataset_function *function)
{
    return patterns_match(system_calls, function->name);
}
