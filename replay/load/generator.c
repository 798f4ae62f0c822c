/* The driver for `load`: a team's own load generator, run again and again against each build. */
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "replay/load/operation_count.h"
#include "replay/load/tcp_stream.h"
#include "replay/load/time_slice.h"
#include "replay/load/workload.h"
#include "util/file.h"

/* A generator prints its summary last. */
#define READ_OUTPUT_BYTES ((size_t)1 << 20)
#define STOP_GRACE_NS (200 * NS_PER_MS)

struct generator {
    const struct generator_spec *spec;
    struct strlist environment;
    char *log_path;
    struct process *process; /* NULL between runs */
    int64_t running_ns;
    size_t runs_left; /* of the batch */
    bool has_run;
    bool is_counted; /* as the first run was */
};

static int probe(const struct workload *workload, const char *url, const char *path,
                 struct error *err)
{
    return path ? http_driver.probe(workload, url, path, err) : tcp_probe(url, err);
}

static int open_generator(void **client, const struct workload *workload,
                          const struct load_target *target, UNUSED struct error *err)
{
    struct generator *generator = xcalloc(1, sizeof(*generator));

    generator->spec = &workload->generator;
    generator->log_path = path_join(target->scratch, "load.log");
    strlist_add_all(&generator->environment, target->environment);
    strlist_addf(&generator->environment, "PROFDUEL_URL=%s", target->url);
    *client = generator;
    return 0;
}

static void end_run(struct generator *generator)
{
    process_free(generator->process);
    generator->process = NULL;
    unlink(generator->log_path);
}

static void close_generator(void *client)
{
    struct generator *generator = client;

    if (generator->process) {
        process_stop(generator->process, SIGCONT, 0);
        process_stop(generator->process, SIGTERM, STOP_GRACE_NS);
    }
    end_run(generator);
    strlist_release(&generator->environment);
    free(generator->log_path);
    free(generator);
}

static int begin(void *client, struct load_batch *batch, UNUSED struct error *err)
{
    struct generator *generator = client;

    generator->runs_left = batch->count;
    return 0;
}

static int start_run(struct generator *generator, struct error *err)
{
    struct process_spec command = {
        .script = generator->spec->command,
        .folder = generator->spec->folder,
        .environment = &generator->environment,
        .log_path = generator->log_path,
    };

    generator->running_ns = 0;
    if (process_start(&generator->process, &command, err) < 0)
        return error_wrap(err, "cannot start the 'load' command");
    return 0;
}

static int count_operations(struct generator *generator, struct load_batch *batch,
                            struct error *err)
{
    AUTO_BUFFER output = {0};
    struct operation_count count;
    const char *pattern = generator->spec->count_pattern;

    file_read_tail(generator->log_path, READ_OUTPUT_BYTES, &output);
    batch->is_counted = operation_count_read(&count, buffer_text(&output), pattern);
    if (pattern && !batch->is_counted) {
        error_set(err, "'load_count' matches nothing in the 'load' command's output");
        return error_hint(err, "its group must match the number of operations that a run did");
    }
    if (batch->is_counted && count.total == 0) {
        error_set(err, "the 'load' command completed no operation");
        return error_hint(err, "it must send its load to $PORT or $PROFDUEL_URL");
    }
    if (generator->has_run && generator->is_counted != batch->is_counted) {
        error_set(err, "the 'load' command printed a count of operations in only some runs");
        return error_hint(err, "a run that is cut short must exit with an error");
    }
    generator->has_run = true;
    generator->is_counted = batch->is_counted;
    batch->operations += batch->is_counted ? count.total : 1;
    if (batch->response_log) {
        batch->response_log->operations.total += count.total;
        batch->response_log->operations.failed += count.failed;
    }
    return 0;
}

static int finish_run(struct generator *generator, struct load_batch *batch, struct error *err)
{
    if (process_exit_code(generator->process) != 0) {
        error_set(err, "the 'load' command %s", process_describe_end(generator->process).text);
        error_hint(err, "it must send its load to $PORT or $PROFDUEL_URL and exit 0; it is paused "
                        "during the other build's turns, so turn its limits on latency off");
        return process_attach_log(generator->process, err);
    }
    if (count_operations(generator, batch, err) < 0)
        return process_attach_log(generator->process, err);
    end_run(generator);
    batch->is_done = --generator->runs_left == 0;
    return 0;
}

static int play(void *client, struct load_batch *batch, struct error *err)
{
    struct generator *generator = client;

    if (interrupt_check(err) < 0 || (!generator->process && start_run(generator, err) < 0))
        return -1;
    if (time_slice_run(generator->process, batch->is_shared))
        return finish_run(generator, batch, err);
    generator->running_ns += TIME_SLICE_NS;
    if (generator->running_ns <= batch->limit_ns)
        return 0;
    error_set(err, "the 'load' command had not ended after %s",
              units_duration((double)batch->limit_ns).text);
    error_hint(err, "it is run again and again, so give it about a second's work");
    return process_attach_log(generator->process, err);
}

static double failed_share(const struct response_log *log)
{
    return (double)log->operations.failed / (double)MAX_OF(log->operations.total, 1);
}

static int check_work(const struct response_log *base, const struct response_log *candidate,
                      struct strlist *warnings, struct error *err)
{
    struct short_text share = units_percent(failed_share(candidate));

    if (base && fabs(failed_share(base) - failed_share(candidate)) > MOST_UNEQUAL_SHARE) {
        error_set(err,
                  "invalid run: the builds did unequal work, as the 'load' command reports %s "
                  "failed operations for the base and %s for the candidate",
                  units_percent(failed_share(base)).text, share.text);
        return error_hint(err, "run the command against that build by hand to see which fail");
    }
    if (2 * failed_share(candidate) > 1) {
        error_set(err, "invalid run: the 'load' command reports that %s of its operations failed",
                  share.text);
        return error_hint(err, "run the command against the service by hand to see why");
    }
    if (candidate->operations.failed > 0)
        strlist_addf_once(warnings, "the 'load' command reports that %s of its operations failed",
                          share.text);
    return 0;
}

const struct load_driver generator_driver = {
    .name = "load",
    .unit = "run",
    .has_service = true,
    .probe = probe,
    .open = open_generator,
    .begin = begin,
    .play = play,
    .close = close_generator,
    .check_work = check_work,
};
