#include "util/pipeline.h"

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>

#include "util/clock.h"

/* Finishing is serial, so more threads than this would only wait and hold memory. */
enum { MAX_THREADS = 4, JOBS_PER_THREAD = 2 };

struct run {
    const struct pipeline *pipeline;
    pthread_mutex_t lock;
    pthread_cond_t has_advanced;
    void *results[MAX_THREADS * JOBS_PER_THREAD]; /* by job, modulo `window` */
    size_t window;
    size_t started;
    size_t finished;
    size_t end; /* the job count, or the earliest job that failed */
    bool is_finishing;
    struct error *err;
};

static void note_failure(struct run *run, size_t job, const struct error *err)
{
    if (job < run->end) {
        run->end = job;
        *run->err = *err;
    }
}

/* These two are called with the lock, and let go of it while they work. */
static void prepare_next(struct run *run, struct error *err)
{
    const struct pipeline *pipeline = run->pipeline;
    size_t job = run->started++;
    void *result = NULL;

    pthread_mutex_unlock(&run->lock);

    bool failed =
        interrupt_check(err) < 0 || pipeline->prepare(pipeline->context, job, &result, err) < 0;

    pthread_mutex_lock(&run->lock);
    if (failed)
        note_failure(run, job, err);
    else
        run->results[job % run->window] = result;
}

static void finish_next(struct run *run, struct error *err)
{
    const struct pipeline *pipeline = run->pipeline;
    size_t job = run->finished;
    void *result = run->results[job % run->window];

    run->results[job % run->window] = NULL;
    run->is_finishing = true;
    pthread_mutex_unlock(&run->lock);

    bool failed = pipeline->finish(pipeline->context, job, result, err) < 0;

    pipeline->discard(result);
    pthread_mutex_lock(&run->lock);
    run->is_finishing = false;
    run->finished++;
    if (failed)
        note_failure(run, job, err);
}

static void *work(void *argument)
{
    struct run *run = argument;
    struct error err = {0};

    pthread_mutex_lock(&run->lock);
    while (run->finished < run->end) {
        if (!run->is_finishing && run->results[run->finished % run->window]) {
            finish_next(run, &err);
        } else if (run->started < MIN_OF(run->end, run->finished + run->window)) {
            prepare_next(run, &err);
        } else {
            pthread_cond_wait(&run->has_advanced, &run->lock);
            continue;
        }
        pthread_cond_broadcast(&run->has_advanced);
    }
    pthread_mutex_unlock(&run->lock);
    return NULL;
}

static size_t usable_cores(void)
{
    cpu_set_t cores;

    return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? (size_t)CPU_COUNT(&cores) : 1;
}

int pipeline_run(const struct pipeline *pipeline, struct error *err)
{
    size_t thread_count = MIN_OF(usable_cores(), MAX_THREADS);
    struct run run = {
        .pipeline = pipeline,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .has_advanced = PTHREAD_COND_INITIALIZER,
        .window = thread_count * JOBS_PER_THREAD,
        .end = pipeline->job_count,
        .err = err,
    };
    pthread_t helpers[MAX_THREADS];
    size_t helper_count = 0;

    while (helper_count + 1 < MIN_OF(thread_count, pipeline->job_count) &&
           pthread_create(&helpers[helper_count], NULL, work, &run) == 0)
        helper_count++;
    work(&run);
    while (helper_count > 0)
        pthread_join(helpers[--helper_count], NULL);
    for (size_t i = 0; i < run.window; i++)
        if (run.results[i])
            pipeline->discard(run.results[i]);
    return run.end < pipeline->job_count ? -1 : 0;
}

struct tasks {
    pipeline_task task;
    void *context;
};

static int run_task(void *context, size_t job, void **result, struct error *err)
{
    const struct tasks *tasks = context;

    *result = context;
    return tasks->task(tasks->context, job, err);
}

static int finish_nothing(UNUSED void *context, UNUSED size_t job, UNUSED void *result,
                          UNUSED struct error *err)
{
    return 0;
}

static void discard_nothing(UNUSED void *result)
{
}

int pipeline_run_tasks(size_t count, pipeline_task task, void *context, struct error *err)
{
    return pipeline_run(&(struct pipeline){count, &(struct tasks){task, context}, run_task,
                                           finish_nothing, discard_nothing},
                        err);
}
