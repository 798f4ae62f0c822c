/* The doctor's look at sampling and symbols. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "gate/setup/diagnostics.h"
#include "record/perf/events.h"
#include "record/recorder.h"
#include "record/runtime/runtime.h"
#include "record/sampler/native.h"
#include "record/stack/namer.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/process.h"
#include "util/scratch.h"
#include "util/text.h"

#define TRIAL_NS (100 * NS_PER_MS)
#define TRIAL_RATE_HZ 999
enum { MOST_TRIALS = 20 };

static bool is_interpreter(const struct runtime *runtime)
{
    return runtime->sampler || runtime->recipe;
}

/* The words of `run` that may be programs: those with a slash, and interpreters. */
static void list_run_programs(const struct config *config, struct strlist *paths)
{
    if (!config || !config->check.run)
        return;

    AUTO_FREE char *words = xstrdup(config->check.run);

    for (char *rest = words, *word; (word = strsep(&rest, " \t\n;&|()'\""));) {
        if (strchr(word, '/'))
            strlist_take(paths, path_join(config->folder, word));
        else if (*word && is_interpreter(runtime_of_program(word)))
            strlist_add(paths, word);
    }
}

static const struct runtime *find_runtime(const struct config *config, const struct pid_list *pids)
{
    AUTO_STRLIST programs = {0};

    if (pids->count)
        return runtime_detect(pids);
    list_run_programs(config, &programs);
    for (size_t i = 0; i < programs.count; i++)
        if (is_interpreter(runtime_of_program(programs.items[i])))
            return runtime_of_program(programs.items[i]);
    return NULL;
}

static int count_window(struct recorder *recorder, const struct pid_list *pids, double *samples,
                        struct error *err)
{
    struct profile_list windows = {0};

    if (recorder_begin(recorder, &(struct record_target){.pids = pids}, err) < 0 ||
        clock_sleep(TRIAL_NS, err) < 0 || recorder_end(recorder, err) < 0 ||
        recorder_finish(recorder, &windows, err) < 0)
        return -1;
    *samples = windows.count ? profile_total(windows.items[0], 0) : 0;
    profile_list_release(&windows);
    return 0;
}

/* Some sandboxes grant the event and never deliver a sample. */
static int try_on_busy_loop(struct recorder *recorder, struct error *err)
{
    struct process *loop = NULL;
    AUTO_PID_LIST pids = {0};
    double samples = 0;
    int status = process_start(&loop, &(struct process_spec){.script = "while :; do :; done"}, err);

    if (status == 0)
        pid_list_add(&pids, process_pid(loop));
    for (int trial = 0; status == 0 && samples == 0 && trial < MOST_TRIALS; trial++)
        status = count_window(recorder, &pids, &samples, err);
    process_free(loop);
    if (status == 0 && samples == 0)
        return error_set(err, "the %s sampler got no samples from a busy loop",
                         recorder_sampler(recorder)->name);
    return status;
}

static void examine_recorder(struct diagnostics *diagnostics, struct recorder *recorder,
                             const struct pid_list *pids, const char *named)
{
    const struct sampler *sampler = recorder_sampler(recorder);
    struct error err = {0};
    double samples = 0;

    if (sampler->is_native && (try_on_busy_loop(recorder, &err) < 0 ||
                               (pids->count && count_window(recorder, pids, &samples, &err) < 0)))
        diagnostics_add_error(diagnostics, HEALTH_PROBLEM, &err,
                              "try another with the key `sampler`");
    else if (text_equal(named, ebpf_sampler.name) && ebpf_sampler.probe(&err) < 0)
        diagnostics_add(diagnostics, HEALTH_NOTE, err.hint, "%s takes the place of ebpf, since %s",
                        sampler->name, err.message);
    else if (sampler == &ptrace_sampler && !named && perf_sampler.probe(&err) < 0)
        diagnostics_add(diagnostics, HEALTH_NOTE, err.hint, "ptrace, which is slower, since %s",
                        err.message);
    else if (sampler == &perf_sampler && !perf_events_see_kernel())
        diagnostics_add(
            diagnostics, HEALTH_NOTE, "run 'sudo sysctl kernel.perf_event_paranoid=1'",
            "perf; kernel time is counted, but not charged to the function that caused it");
    else
        diagnostics_add(diagnostics, HEALTH_OK, NULL, "%s: %s", sampler->name, sampler->summary);
}

void diagnostics_examine_sampler(struct diagnostics *diagnostics, const struct pid_list *pids)
{
    const struct config *config = diagnostics->config;
    struct record_settings settings = {
        .sampler = config ? config->check.sampler : NULL,
        .command = config ? config->check.profiler : NULL,
        .runtime = find_runtime(config, pids),
        .rate_hz = TRIAL_RATE_HZ,
    };
    struct scratch *scratch = NULL;
    struct recorder *recorder = NULL;
    struct error err = {0};

    if (scratch_new(&scratch, &err) == 0)
        settings.scratch = scratch_path(scratch);
    if (scratch && recorder_new(&recorder, &settings, NULL, &err) == 0)
        examine_recorder(diagnostics, recorder, pids, settings.sampler);
    else
        diagnostics_add_error(diagnostics, HEALTH_PROBLEM, &err, NULL);
    recorder_free(recorder);
    scratch_free(scratch);
}

void diagnostics_examine_agent(struct diagnostics *diagnostics)
{
    struct error err = {0};

    if (ebpf_sampler.probe(&err) == 0)
        diagnostics_add(diagnostics, HEALTH_OK, NULL, "ebpf can sample whole cgroups");
    else
        diagnostics_add(diagnostics, HEALTH_NOTE, err.hint,
                        "collecting from cgroups would go without ebpf, since %s", err.message);
}

static void examine_module(struct diagnostics *diagnostics, const struct module *module)
{
    const char *name = path_name(module->path);
    struct error err = {0};

    if (module_check_names(module, &err) < 0) {
        diagnostics_add_error(diagnostics, HEALTH_PROBLEM, &err, NULL);
    } else if (image_facts(module->image).has_lines) {
        diagnostics_add(diagnostics, HEALTH_OK, NULL, "%s has names, files and lines", name);
    } else {
        diagnostics_add(diagnostics, HEALTH_NOTE, "build it with -g, which does not slow it",
                        "%s has no files and lines, so findings cannot be tied to the change",
                        name);
    }
}

/* False if it is no program. */
static bool examine_program(struct diagnostics *diagnostics, const char *program)
{
    const struct runtime *runtime = runtime_of_program(program);
    AUTO_FREE char *path = path_absolute(program);
    struct elf_file file;

    if (is_interpreter(runtime)) {
        diagnostics_add(diagnostics, HEALTH_OK, NULL, "names come from the %s profiler",
                        runtime->name);
        return true;
    }
    if (!elf_file_adopt(&file, elf_file_open_regular(path)))
        return false;

    struct module module = {.path = path, .image = image_new(file, "", path)};

    examine_module(diagnostics, &module);
    image_free(module.image);
    return true;
}

static void examine_processes(struct diagnostics *diagnostics, const struct pid_list *pids)
{
    struct code_map *code = code_map_new(NULL);

    for (size_t i = 0; i < pids->count; i++)
        if (!code_map_read_process(code, pids->pids[i]))
            diagnostics_add(diagnostics, HEALTH_PROBLEM,
                            "run profduel as the same user, or as root",
                            "cannot read the mappings of process %d", pids->pids[i]);
    for (uint32_t i = 0; i < code_map_module_count(code); i++)
        if (!module_is_system_library(code_map_module(code, i)))
            examine_module(diagnostics, code_map_module(code, i));
    code_map_free(code);
}

void diagnostics_examine_symbols(struct diagnostics *diagnostics, const struct strlist *programs,
                                 const struct pid_list *pids)
{
    AUTO_STRLIST guesses = {0};

    for (size_t i = 0; i < programs->count; i++)
        if (!examine_program(diagnostics, programs->items[i]))
            diagnostics_add(diagnostics, HEALTH_PROBLEM, "name the built executable",
                            "'%s' is missing or no ELF file", programs->items[i]);
    if (pids->count && is_interpreter(runtime_detect(pids)))
        diagnostics_add(diagnostics, HEALTH_OK, NULL, "names come from the runtime's profiler");
    else
        examine_processes(diagnostics, pids);
    if (programs->count || pids->count)
        return;
    list_run_programs(diagnostics->config, &guesses);
    for (size_t i = 0; i < guesses.count; i++)
        if (examine_program(diagnostics, guesses.items[i]))
            return;
    diagnostics_add(diagnostics, HEALTH_NOTE, "build it first, or run 'profduel doctor PROGRAM'",
                    "not checked: the service's program was not found");
}
