#include "record/runtime/runtime.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "record/elf/elf_file.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/patterns.h"
#include "util/process.h"
#include "util/procfs.h"
#include "util/sockets.h"
#include "util/text.h"

#define USUAL_BUDGET_NS (60 * NS_PER_SECOND)
#define LAUNCH_TIMEOUT_NS (5 * NS_PER_SECOND)
#define LAUNCH_POLL_NS (10 * NS_PER_MS)
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

#define UNTRIED "; this recipe is a starting point, and has never been run"
#define WITHOUT_PROFILER(runtime_name, advice)                                                     \
    {                                                                                              \
        .name = (runtime_name), .recipe = advice UNTRIED, .least_warmup_requests = 1000,           \
        .default_budget_ns = USUAL_BUDGET_NS                                                       \
    }
#define ANY_PROFILER                                                                               \
    "set `profiler:` to a command that samples $PID and writes pprof, speedscope or folded "       \
    "stacks to $OUTPUT"

struct signature {
    struct runtime runtime;
    const char *const *programs; /* patterns */
    const char *library;         /* in the name of a mapped file; may be NULL */
};

static const struct runtime native_runtime = {
    .name = "native", .least_warmup_requests = 200, .default_budget_ns = USUAL_BUDGET_NS};
static const struct runtime go_runtime = {.name = "go",
                                          .memory_sampler = "go-pprof",
                                          .least_warmup_requests = 500,
                                          .default_budget_ns = USUAL_BUDGET_NS,
                                          .keeps_frame_pointers = true};

/* The JVM's cost per request has a false plateau long before its last compiler has finished. */
static const struct signature signatures[] = {
    {{"jvm", "jvm", "jvm", NULL, 30000, 5 * USUAL_BUDGET_NS, .varies_by_start = true},
     WORDS("java"),
     "/libjvm.so"},
    {{"node", "node", "node", NULL, 5000, .default_budget_ns = USUAL_BUDGET_NS,
      .warms_up_evenly = true},
     WORDS("node", "nodejs"),
     "/libnode.so"},
    {{"python", "python", "python", NULL, 300, .default_budget_ns = USUAL_BUDGET_NS},
     WORDS("python", "python2*", "python3*"),
     "/libpython"},
    {{"ruby", "ruby", "ruby", NULL, 1000, .default_budget_ns = USUAL_BUDGET_NS},
     WORDS("ruby", "ruby?.*"),
     "/libruby"},
    {{"php", "php", "php", NULL, 300, .default_budget_ns = USUAL_BUDGET_NS},
     WORDS("php", "php?.*", "php-fpm*", "php-cgi*"),
     "/libphp"},
    {{"dotnet",
      .recipe = "set `sampler: perf`, and start it with DOTNET_PerfMapEnabled=1 "
                "DOTNET_EnableWriteXorExecute=0 DOTNET_TieredCompilation=0 DOTNET_ReadyToRun=0",
      .least_warmup_requests = 1000, .default_budget_ns = USUAL_BUDGET_NS},
     WORDS("dotnet"),
     "/libcoreclr.so"},
    {WITHOUT_PROFILER("erlang", "start the VM with `+JPperf true` and set `sampler: perf`"),
     WORDS("beam.smp"), NULL},
    {WITHOUT_PROFILER("deno",
                      "start it with `--v8-flags=--perf-basic-prof` and set `sampler: perf`"),
     WORDS("deno"), NULL},
    {WITHOUT_PROFILER("bun", ANY_PROFILER), WORDS("bun"), NULL},
    {WITHOUT_PROFILER("pypy", ANY_PROFILER), WORDS("pypy*"), "/libpypy"},
    {WITHOUT_PROFILER("perl", ANY_PROFILER), WORDS("perl", "perl5*"), NULL},
    {WITHOUT_PROFILER("lua", ANY_PROFILER), WORDS("lua", "lua5*", "luajit*"), NULL},
};

/* Programs that start a service or stand in front of it. */
static const char *const bystanders[] = {"sh",    "dash",    "bash",  "busybox", "sleep", "tee",
                                         "nginx", "haproxy", "envoy", "caddy",   NULL};

static const struct runtime *find_interpreter(const char *program, const char *mapped_files)
{
    for (size_t i = 0; i < ARRAY_LEN(signatures); i++)
        if (patterns_match(signatures[i].programs, program))
            return &signatures[i].runtime;
    for (size_t i = 0; i < ARRAY_LEN(signatures); i++)
        if (signatures[i].library && strstr(mapped_files, signatures[i].library))
            return &signatures[i].runtime;
    return NULL;
}

static bool is_go_binary(const char *path)
{
    struct elf_file file;
    bool is_go = elf_file_adopt(&file, elf_file_open_regular(path)) &&
                 elf_file_has_section(&file, ".go.buildinfo");

    elf_file_close(&file);
    return is_go;
}

/* An interpreter that lies beside its own source, as `lua` beside `lua.c`, is the code under test.
 */
static bool is_built_here(const char *executable)
{
    AUTO_FREE char *path = path_absolute(executable);
    AUTO_FREE char *source = xasprintf("%s.c", path);

    return file_exists(source);
}

const struct runtime *runtime_of_process(pid_t pid)
{
    AUTO_FREE char *program = procfs_program_name(pid);
    AUTO_FREE char *executable = xasprintf("/proc/%d/exe", pid);
    AUTO_BUFFER maps = {0};

    procfs_read(pid, "maps", &maps);

    const struct runtime *interpreter = find_interpreter(program, buffer_text(&maps));

    if (interpreter && !is_built_here(executable))
        return interpreter;
    return is_go_binary(executable) ? &go_runtime : &native_runtime;
}

const struct runtime *runtime_of_module(const char *path)
{
    const struct runtime *interpreter = find_interpreter(path_name(path), path);

    return interpreter ? interpreter : &native_runtime;
}

bool runtime_is_interpreter(const struct runtime *runtime)
{
    return runtime->sampler || runtime->recipe;
}

enum role { ROLE_BYSTANDER, ROLE_LAUNCHER, ROLE_WORKER, ROLE_LISTENER, ROLE_SERVER };

static enum role role_of(pid_t pid, const struct pid_list *parents)
{
    AUTO_FREE char *program = procfs_program_name(pid);
    AUTO_FREE char *assigned_port = procfs_variable(pid, "PORT");
    AUTO_STRLIST ports = {0};

    if (!*program || patterns_match(bystanders, program))
        return ROLE_BYSTANDER;
    sockets_list_ports(pid, &ports);
    if (assigned_port && strlist_has(&ports, assigned_port))
        return ROLE_SERVER;
    if (ports.count)
        return ROLE_LISTENER;
    return pid_list_has(parents, pid) ? ROLE_LAUNCHER : ROLE_WORKER;
}

pid_t runtime_main_process(const struct pid_list *family)
{
    AUTO_PID_LIST parents = {0};
    enum role best_role = ROLE_BYSTANDER;
    pid_t best = family->pids[0];

    for (size_t i = 0; i < family->count; i++)
        pid_list_add(&parents, procfs_parent(family->pids[i]));
    for (size_t i = 0; i < family->count; i++) {
        pid_t pid = family->pids[i];
        enum role role = role_of(pid, &parents);

        if (role > best_role ||
            (role == best_role && proctree_own_cpu_ns(pid) > proctree_own_cpu_ns(best))) {
            best_role = role;
            best = pid;
        }
    }
    return best;
}

const struct runtime *runtime_detect(const struct pid_list *family)
{
    if (!family || !family->count)
        return &native_runtime;
    return runtime_of_process(runtime_main_process(family));
}

/* The interpreter among the words of a script's "#!" line, or NULL. */
static const struct runtime *runtime_of_script(const char *path)
{
    char line[256] = "";
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    const struct runtime *interpreter = NULL;

    if (fd < 0)
        return NULL;

    bool is_script = read(fd, line, sizeof(line) - 1) > 0 && text_starts_with(line, "#!");
    char *rest = line;

    close(fd);
    line[strcspn(line, "\r\n")] = '\0';
    while (is_script && rest && !interpreter)
        interpreter = find_interpreter(path_name(strsep(&rest, " \t")), "");
    return interpreter;
}

const struct runtime *runtime_of_program(const char *program)
{
    AUTO_FREE char *path = strchr(program, '/') ? xstrdup(program) : path_find_program(program);
    const struct runtime *interpreter = find_interpreter(path_name(program), "");

    if (!interpreter && path)
        interpreter = runtime_of_script(path);
    if (interpreter && !(path && is_built_here(path)))
        return interpreter;
    return path && is_go_binary(path) ? &go_runtime : &native_runtime;
}

/* Returns whether any of the family is still alive. */
static bool add_members(const char *name, const struct pid_list *roots, struct pid_list *found)
{
    AUTO_PID_LIST family = {0};
    bool is_alive = false;

    for (size_t i = 0; i < roots->count; i++)
        pid_list_add(&family, roots->pids[i]);
    proctree_add_descendants(&family);
    for (size_t i = 0; i < family.count; i++) {
        is_alive |= proctree_is_alive(family.pids[i]);
        if (text_equal(runtime_of_process(family.pids[i])->name, name))
            pid_list_add(found, family.pids[i]);
    }
    return is_alive;
}

int runtime_find_processes(const char *name, const struct record_target *target,
                           struct pid_list *found, struct error *err)
{
    int64_t deadline = clock_now_ns() + LAUNCH_TIMEOUT_NS;

    while (target->pids && add_members(name, target->pids, found) && !found->count &&
           clock_now_ns() < deadline)
        if (clock_sleep(LAUNCH_POLL_NS, err) < 0)
            return -1;
    if (found->count ||
        (!target->url && target->launched && process_has_ended(target->launched, NS_PER_SECOND)))
        return 0;
    error_set(err, "there is no %s process among those to sample", name);
    return error_hint(err, "name the service's own process, run as its user or as root, or choose "
                           "another sampler");
}
