#include "gate/config/check_settings.h"

#include "profile/measure_type.h"
#include "record/recorder.h"
#include "replay/load/settings.h"
#include "util/clock.h"
#include "util/text.h"
#include "util/units.h"

int check_budget_text(const char *text, struct error *err)
{
    int64_t budget_ns = 0;

    if (units_parse_duration(text, &budget_ns, err) < 0)
        return -1;
    return budget_ns < NS_PER_SECOND ? error_set(err, "a budget must be at least 1s") : 0;
}

int check_url_text(const char *text, struct error *err)
{
    if (text_starts_with(text, "http://") || text_starts_with(text, "https://"))
        return 0;
    return error_set(err, "'%s' is not a URL such as http://127.0.0.1:8080", text);
}

static int check_ready(const char *text, struct error *err)
{
    if (!text[0] || text_starts_with(text, "http://") || text_starts_with(text, "https://"))
        return error_set(err, "'%s' is not a path such as /health, 'tcp' or a command", text);
    return 0;
}

static int check_path(const char *text, struct error *err)
{
    return text[0] == '/' ? 0 : error_set(err, "'%s' is not a path such as /health", text);
}

static int check_port(const char *text, struct error *err)
{
    int64_t port = 0;

    if (units_parse_count(text, &port, err) < 0 || port == 0 || port > UINT16_MAX)
        return error_set(err, "'%s' is not a port from 1 to 65535", text);
    return 0;
}

#define FIELD(name) .offset = offsetof(struct check_settings, name)

const struct option check_keys[] = {
    {.name = "build",
     .type = OPTION_TEXT,
     FIELD(build),
     .per_commit = true,
     .help = "Builds a commit: run by sh in this file's folder, in a checkout of each",
     .example = "make shop"},
    {.name = "run",
     .type = OPTION_TEXT,
     FIELD(run),
     .per_commit = true,
     .help = "Starts the service: run by sh, with PORT, PROFDUEL_SIDE and an empty STATE_DIR. "
             "Without `traffic` or `load`, the command is the workload",
     .example = "./shop $PORT"},
    {.name = "ready",
     .type = OPTION_TEXT,
     FIELD(ready),
     .per_commit = true,
     .check = check_ready,
     .help = "How to tell that the service is ready: a path that answers 2xx or 3xx, `tcp` for a "
             "port that accepts, or a command that exits 0. Without it, any answer will do",
     .example = "/health"},
    {.name = "ready_timeout",
     .type = OPTION_DURATION,
     FIELD(ready_timeout_ns),
     .per_commit = true,
     .fallback = "60s",
     .help = "How long the service may take to get ready",
     .example = "3m"},
    {.name = "setup",
     .type = OPTION_TEXT,
     FIELD(setup),
     .per_commit = true,
     .help = "Runs before each start, with the same variables, to give every round the same state",
     .example = "cp seed.db \"$STATE_DIR\""},
    {.name = "teardown",
     .type = OPTION_TEXT,
     FIELD(teardown),
     .per_commit = true,
     .help = "Runs after each stop, also after a failure or Ctrl-C",
     .example = "docker compose down"},
    {.name = "setup_timeout",
     .type = OPTION_DURATION,
     FIELD(setup_timeout_ns),
     .per_commit = true,
     .check = settings_check_timeout,
     .fallback = "10m",
     .help = "How long `setup` may take, and likewise `teardown`",
     .example = "30m"},
    {.name = "pid",
     .type = OPTION_TEXT,
     FIELD(pid_command),
     .per_commit = true,
     .help = "Prints the processes to sample, where they are no children of `run`",
     .example = "cat \"$STATE_DIR/pid\""},
    {.name = "port",
     .type = OPTION_COUNT,
     FIELD(port),
     .per_commit = true,
     .check = check_port,
     .help = "The port of a service that cannot take $PORT; implies `exclusive`",
     .example = "8080"},
    {.name = "url",
     .type = OPTION_TEXT,
     FIELD(url),
     .per_commit = true,
     .check = check_url_text,
     .help = "Where the started service answers, if not on 127.0.0.1; implies `exclusive`",
     .example = "http://[::1]:8080"},
    {.name = "exclusive",
     .type = OPTION_FLAG,
     FIELD(is_exclusive),
     .per_commit = true,
     .help = "The builds cannot run at once, so they alternate whole rounds, which sees less",
     .example = "true"},
    {.name = "measure",
     .type = OPTION_LIST,
     FIELD(measures),
     .fallback = "cpu",
     .check = measure_type_check_key,
     .help = "What to gate: cpu, instructions, alloc, heap or waiting",
     .example = "[cpu, alloc]"},
    {.name = "budget",
     .type = OPTION_DURATION,
     FIELD(budget_ns),
     .check = check_budget_text,
     .help = "Measuring time, builds aside. Without it 60s, or more for the JVM, a slow start or a "
             "noisy machine",
     .example = "2m"},
    {.name = "idle_watch",
     .type = OPTION_DURATION,
     FIELD(idle_watch_ns),
     .help = "The least time for which an idle pair is watched for background jobs, beyond the "
             "budget if need be",
     .example = "90s"},
    {.name = "paths",
     .type = OPTION_LIST,
     FIELD(paths),
     .help = "Files, folders or patterns, from this file's folder. A change that touches none "
             "passes at once",
     .example = "[src, Makefile]"},
    {.name = "sampler",
     .type = OPTION_TEXT,
     FIELD(sampler),
     .check = recorder_check_sampler_name,
     .help = "The CPU sampler, in place of the one that suits the runtime and the machine",
     .example = "go-pprof"},
    {.name = "profiler",
     .type = OPTION_TEXT,
     FIELD(profiler),
     .help = "Any other profiler's command, which records $PID into $OUTPUT until it gets SIGINT",
     .example = "rbspy record -p $PID --format collapsed -f $OUTPUT"},
    {.name = "pprof_path",
     .type = OPTION_TEXT,
     FIELD(pprof_path),
     .check = check_path,
     .help = "Where a Go service has its profiling endpoints, if not at /debug/pprof",
     .example = "/internal/pprof"},
    {.name = "rate",
     .type = OPTION_COUNT,
     FIELD(rate_hz),
     .help = "CPU samples a second, in place of the rate that is chosen by measurement",
     .example = "999"},
    {.name = "warmup",
     .type = OPTION_COUNT,
     FIELD(warmup_requests),
     .help = "Requests before each round, in place of warming up until CPU per request is flat",
     .example = "20000"},
    {0},
};
