#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/console.h"
#include "profile/format/format.h"
#include "record/recorder.h"
#include "record/runtime/runtime.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/process.h"
#include "util/scratch.h"
#include "util/text.h"

#define STANDARD_OUTPUT "-"
#define ATTACHED_DURATION_NS (30 * NS_PER_SECOND)
#define POLL_NS (50 * NS_PER_MS)
#define STOP_GRACE_NS (5 * NS_PER_SECOND)
/* A command is often over in a second, and nobody depends on its speed. */
#define COMMAND_RATE_HZ 999

struct record_options {
    const char *output;
    struct strlist pids;
    const char *url;
    const char *type;
    int64_t rate_hz;
    int64_t duration_ns;
    const char *sampler;
    const char *profiler;
    struct profile_origin origin;
};

struct recording {
    const struct record_options *options;
    const struct strlist *command;
    struct pid_list family;
    struct scratch *scratch;
    struct recorder *recorder;
    struct process *process;
    bool command_failed;
    const struct runtime *seen_runtime; /* at the last of ever rarer looks at the command */
    struct profile_list profiles;
};

static int check_positive(const char *text, struct error *err)
{
    int64_t number = 0;

    if (units_parse_count(text, &number, err) < 0)
        return -1;
    if (number == 0 || number > INT32_MAX)
        return error_set(err, "%s is not between 1 and %d", text, INT32_MAX);
    return 0;
}

#define FIELD(name) offsetof(struct record_options, name)

static const struct option record_flags[] = {
    {.name = "output",
     .letter = 'o',
     .type = OPTION_TEXT,
     .offset = FIELD(output),
     .placeholder = "FILE",
     .fallback = "profile.pb.gz",
     .help = "Where to write the profile; - is standard output",
     .example = "shop.pb.gz"},
    {.name = "pid",
     .letter = 'p',
     .type = OPTION_LIST,
     .offset = FIELD(pids),
     .placeholder = "PID",
     .help = "Attach to this running process and its children",
     .example = "4242"},
    {.name = "url",
     .type = OPTION_TEXT,
     .offset = FIELD(url),
     .placeholder = "URL",
     .help = "Fetch the profile from this Go service's /debug/pprof",
     .example = "http://localhost:6060"},
    {.name = "type",
     .type = OPTION_TEXT,
     .offset = FIELD(type),
     .placeholder = "TYPE",
     .fallback = "cpu",
     .help = "What to record: cpu, instructions, alloc, heap, waiting, or Go's block, mutex or "
             "goroutine",
     .example = "waiting"},
    {.name = "rate",
     .type = OPTION_COUNT,
     .offset = FIELD(rate_hz),
     .placeholder = "HZ",
     .check = check_positive,
     .help = "Samples a second; by default 99, and 999 for a command",
     .example = "499"},
    {.name = "duration",
     .type = OPTION_DURATION,
     .offset = FIELD(duration_ns),
     .placeholder = "TIME",
     .help = "How long to record; by default 30s, and a command to its end",
     .example = "10s"},
    {.name = "sampler",
     .type = OPTION_TEXT,
     .offset = FIELD(sampler),
     .placeholder = "NAME",
     .check = recorder_check_sampler_name,
     .help = "Use this sampler, not the one that fits the program and the machine",
     .example = "perf"},
    {.name = "profiler",
     .type = OPTION_TEXT,
     .offset = FIELD(profiler),
     .placeholder = "COMMAND",
     .help = "Run another profiler, which samples $PID and writes to $OUTPUT",
     .example = "'rbspy record --pid $PID --format collapsed --file $OUTPUT'"},
    {.name = "service",
     .type = OPTION_TEXT,
     .offset = FIELD(origin.service),
     .placeholder = "NAME",
     .help = "Note the service's name in the profile",
     .example = "shop"},
    {.name = "commit",
     .type = OPTION_TEXT,
     .offset = FIELD(origin.commit),
     .placeholder = "SHA",
     .help = "Note the commit that is running",
     .example = "4f2a9c1"},
    {.name = "instance",
     .type = OPTION_TEXT,
     .offset = FIELD(origin.instance),
     .placeholder = "NAME",
     .help = "Note the host or pod",
     .example = "shop-7d9f"},
    {.name = "requests",
     .type = OPTION_NUMBER,
     .offset = FIELD(origin.requests),
     .placeholder = "N",
     .help = "Note how many requests are served meanwhile",
     .example = "12000"},
    {0},
};

static int check_request(const struct recording *recording, struct error *err)
{
    const struct record_options *options = recording->options;
    bool attaches = options->pids.count || options->url;
    AUTO_FREE char *folder = path_folder(options->output);

    if (attaches == (recording->command->count > 0)) {
        error_record(err, ERROR_FAILED,
                     attaches ? "a command excludes --pid and --url"
                              : "there is nothing to record");
        return error_hint(err, "give either '-- COMMAND', '--pid PID' or '--url URL'");
    }
    if (options->origin.requests < 0)
        return error_set(err, "--requests cannot be negative");
    if (text_equal(options->output, STANDARD_OUTPUT))
        return attaches ? 0 : error_set(err, "a command shares standard output: write to a file");
    if (folder_exists(options->output))
        return error_set(err, "cannot write '%s': it is a folder", options->output);
    /* Found out now, and not after the recording. */
    if (!file_exists(options->output) && access(folder, W_OK) < 0)
        return error_errno(err, "cannot write '%s'", options->output);
    return 0;
}

static int find_family(struct recording *recording, struct error *err)
{
    const struct strlist *pids = &recording->options->pids;

    for (size_t i = 0; i < pids->count; i++)
        if (pid_list_parse(&recording->family, pids->items[i], err) < 0)
            return -1;
    if (pids->count && !recording->family.count)
        return error_set(err, "--pid names no process");
    proctree_add_descendants(&recording->family);
    return 0;
}

static int open_recorder(struct recording *recording, struct strlist *environment,
                         struct error *err)
{
    const struct record_options *options = recording->options;
    struct record_settings settings = {
        .sampler = options->sampler,
        .type = options->type,
        .rate_hz = options->rate_hz,
        .scratch = scratch_path(recording->scratch),
        .command = options->profiler,
    };

    if (recording->command->count) {
        settings.is_whole_run = true;
        settings.runtime = runtime_of_program(recording->command->items[0]);
        settings.rate_hz = options->rate_hz ? options->rate_hz : COMMAND_RATE_HZ;
    } else if (!options->url) {
        settings.runtime = runtime_detect(&recording->family);
    } else if (!settings.sampler && !settings.command) {
        settings.sampler = go_pprof_sampler.name;
    }
    if (recorder_new(&recording->recorder, &settings, environment, err) < 0)
        return -1;

    const struct sampler *sampler = recorder_sampler(recording->recorder);

    if (options->rate_hz > sampler->highest_rate_hz)
        console_warn("the %s sampler takes at most %s samples a second", sampler->name,
                     units_count((double)sampler->highest_rate_hz).text);
    return 0;
}

static bool has_ended(const struct recording *recording)
{
    if (recording->process)
        return process_has_ended(recording->process, POLL_NS);

    struct error ignored;
    bool is_any_alive = !recording->family.count;

    clock_sleep(POLL_NS, &ignored);
    for (size_t i = 0; i < recording->family.count && !is_any_alive; i++)
        is_any_alive = proctree_is_alive(recording->family.pids[i]);
    return !is_any_alive;
}

static void look_at_runtime(struct recording *recording)
{
    AUTO_PID_LIST family = {0};

    process_list_tree(recording->process, &family);

    const struct runtime *runtime = runtime_detect(&family);

    if (!process_has_ended(recording->process, 0))
        recording->seen_runtime = runtime;
}

/* A shell script or `env` hides the runtime until it is too late to put its profiler in. */
static void warn_of_hidden_runtime(const struct recording *recording)
{
    const struct runtime *runtime = recording->seen_runtime;

    if (!runtime || recording->options->sampler ||
        !recorder_sampler(recording->recorder)->is_native)
        return;
    if (runtime->sampler)
        console_warn("the command ran on %s, and these are the runtime's own frames: for your "
                     "functions, add '--sampler %s'",
                     runtime->name, runtime->sampler);
    else if (runtime->recipe)
        console_warn("the command ran on %s, and these are the runtime's own frames: %s",
                     runtime->name, runtime->recipe);
}

/* A stop signal ends the recording early, and what there is by then is kept. */
static int await_end(struct recording *recording, int64_t duration_ns, struct error *err)
{
    int64_t start_ns = clock_now_ns();
    int64_t next_look_ns = 0;

    while (!has_ended(recording) && !interrupt_take()) {
        int64_t elapsed_ns = clock_now_ns() - start_ns;

        if (duration_ns && elapsed_ns >= duration_ns)
            break;
        if (!recording->process) {
            console_progress("Recording: %.0f of %.0f s", clock_seconds(elapsed_ns),
                             clock_seconds(duration_ns));
        } else if (elapsed_ns >= next_look_ns) {
            look_at_runtime(recording);
            next_look_ns = 2 * elapsed_ns;
        }
    }
    console_end_progress();
    interrupt_take();
    return recorder_end(recording->recorder, err);
}

static int record_running(struct recording *recording, struct error *err)
{
    const struct record_options *options = recording->options;
    struct record_target target = {
        .pids = options->pids.count ? &recording->family : NULL,
        .url = options->url,
        .expected_ns = options->duration_ns ? options->duration_ns : ATTACHED_DURATION_NS,
    };

    if (find_family(recording, err) < 0 || open_recorder(recording, NULL, err) < 0 ||
        recorder_begin(recording->recorder, &target, err) < 0)
        return -1;
    return await_end(recording, target.expected_ns, err);
}

static int start_command(struct recording *recording, struct error *err)
{
    AUTO_STRLIST environment = {0};
    AUTO_STRLIST argv = {0};
    struct process_spec spec = {.environment = &environment, .keep_stdin = true, .held = true};

    if (open_recorder(recording, &environment, err) < 0)
        return -1;
    recorder_prefix_command(recording->recorder, &argv);
    strlist_add_all(&argv, recording->command);
    spec.argv = (const char *const *)argv.items;
    if (process_start(&recording->process, &spec, err) < 0)
        return -1;
    pid_list_add(&recording->family, process_pid(recording->process));

    struct record_target target = {.pids = &recording->family,
                                   .expected_ns = recording->options->duration_ns,
                                   .launched = recording->process};

    /* A runtime's profiler needs its runtime running; a native one should miss nothing. */
    if (!recorder_sampler(recording->recorder)->is_native)
        return process_resume(recording->process, err) < 0
                   ? -1
                   : recorder_begin(recording->recorder, &target, err);
    if (recorder_begin(recording->recorder, &target, err) < 0)
        return -1;
    return process_resume(recording->process, err);
}

static int record_new_command(struct recording *recording, struct error *err)
{
    if (start_command(recording, err) < 0 ||
        await_end(recording, recording->options->duration_ns, err) < 0)
        return -1;
    recording->command_failed =
        process_has_ended(recording->process, 0) && process_exit_code(recording->process) != 0;
    process_stop(recording->process, SIGTERM, STOP_GRACE_NS);
    warn_of_hidden_runtime(recording);
    return 0;
}

static bool has_no_cpu_samples(const struct profile *profile, const char *type)
{
    return text_equal(type, "cpu") && profile_count_samples(profile) == 0;
}

static void summarize(const struct profile *profile, const char *path)
{
    int counts = profile_find_type(profile, "samples");
    AUTO_BUFFER amount = {0};

    if (counts >= 0)
        buffer_printf(&amount, "%s samples in ",
                      units_count(profile_total(profile, (size_t)counts)).text);
    buffer_add_text(&amount, units_duration((double)profile->duration_ns).text);
    if (profile->origin.cut_stacks > 0 || profile->origin.lost_samples > 0)
        buffer_printf(&amount, " (%s cut short, %s lost)",
                      units_count(profile->origin.cut_stacks).text,
                      units_count(profile->origin.lost_samples).text);
    console_note("Wrote %s: %s, by the %s sampler", path, amount.data, profile->origin.sampler);
}

static int write_profile(const struct profile *profile, const char *path, struct error *err)
{
    AUTO_BUFFER bytes = {0};

    if (!text_equal(path, STANDARD_OUTPUT))
        return profile_save(profile, path, err);
    profile_encode_pprof(profile, &bytes);
    fwrite(bytes.data, 1, bytes.length, stdout);
    return 0;
}

static int save(struct recording *recording, struct error *err)
{
    const struct record_options *options = recording->options;

    if (recorder_finish(recording->recorder, &recording->profiles, err) < 0)
        return -1;
    if (!recording->profiles.count ||
        has_no_cpu_samples(*recording->profiles.items, options->type)) {
        error_record(err, ERROR_FAILED, "no samples were taken: the program used hardly any CPU");
        return error_hint(err, "record while it is at work, for longer, or at a higher --rate");
    }

    struct profile *profile = *recording->profiles.items;

    profile->origin.source = "record";
    profile->origin.service = options->origin.service;
    profile->origin.commit = options->origin.commit;
    profile->origin.instance = options->origin.instance;
    profile->origin.requests = options->origin.requests;
    console_warn_all(&profile->warnings);
    if (write_profile(profile, options->output, err) < 0)
        return -1;
    summarize(profile, options->output);
    return 0;
}

static int record(struct recording *recording, struct error *err)
{
    if (check_request(recording, err) < 0 || scratch_new(&recording->scratch, err) < 0)
        return -1;
    if ((recording->command->count ? record_new_command : record_running)(recording, err) < 0)
        return -1;

    int status = save(recording, err);

    if (recording->command_failed)
        return error_set(err, "'%s' %s", recording->command->items[0],
                         process_describe_end(recording->process).text);
    return status;
}

static int run(struct invocation *call, struct error *err)
{
    struct recording recording = {.options = call->options, .command = &call->operands.command};

    interrupt_catch();

    int status = record(&recording, err);

    recorder_free(recording.recorder);
    process_free(recording.process);
    scratch_free(recording.scratch);
    profile_list_release(&recording.profiles);
    pid_list_release(&recording.family);
    return status;
}

const struct command record_command = {
    .name = "record",
    .operands = "(-- COMMAND... | --pid PID | --url URL)",
    .takes_command = true,
    .summary = "Profile a command or a running service into one pprof file",
    .description = "Samples all threads and children. A running process is left as it was. Ctrl-C "
                   "ends the recording early and keeps it.",
    .example = "profduel record --pid 4242 --duration 30s -o shop.pb.gz",
    .options = record_flags,
    .options_size = sizeof(struct record_options),
    .run = run,
};
