#include "record/sampler/thread_meter.h"

#include <stdlib.h>

#include "record/sampler/kernel.h"
#include "util/patterns.h"
#include "util/procfs.h"

static void read_thread_file(pid_t pid, pid_t id, const char *name, struct buffer *text)
{
    AUTO_FREE char *path = xasprintf("task/%d/%s", id, name);

    buffer_set_length(text, 0);
    procfs_read(pid, path, text);
}

static void add_threads(struct thread_meter *meter, pid_t pid)
{
    AUTO_PID_LIST ids = {0};
    AUTO_BUFFER text = {0};

    kernel_list_threads(pid, &ids);
    for (size_t i = 0; i < ids.count; i++) {
        read_thread_file(pid, ids.pids[i], "comm", &text);
        if (!patterns_match(meter->names, buffer_text(&text)))
            continue;
        read_thread_file(pid, ids.pids[i], "schedstat", &text);
        *ARRAY_PUSH(meter->threads, meter->count, meter->capacity) =
            (struct thread_time){ids.pids[i], strtoll(buffer_text(&text), NULL, 10)};
    }
}

void thread_meter_start(struct thread_meter *meter, const char *const *names,
                        const struct pid_list *tree)
{
    meter->names = names;
    meter->count = 0;
    for (size_t i = 0; names && i < tree->count; i++)
        add_threads(meter, tree->pids[i]);
}

static const struct thread_time *find_thread(const struct thread_meter *meter, pid_t id)
{
    for (size_t i = 0; i < meter->count; i++)
        if (meter->threads[i].id == id)
            return &meter->threads[i];
    return NULL;
}

/* Fills `used` with each thread's time since the start. */
static void read_used(const struct thread_meter *meter, const struct pid_list *tree,
                      struct thread_meter *used)
{
    thread_meter_start(used, meter->names, tree);
    for (size_t i = 0; i < used->count; i++) {
        struct thread_time *thread = &used->threads[i];
        const struct thread_time *start = find_thread(meter, thread->id);

        thread->run_ns = MAX_OF(thread->run_ns - (start ? start->run_ns : 0), 0);
    }
}

int64_t thread_meter_read_ns(const struct thread_meter *meter, const struct pid_list *tree)
{
    struct thread_meter used = {0};
    int64_t used_ns = 0;

    read_used(meter, tree, &used);
    for (size_t i = 0; i < used.count; i++)
        used_ns += used.threads[i].run_ns;
    thread_meter_release(&used);
    return used_ns;
}

struct thread_time thread_meter_busiest(const struct thread_meter *meter,
                                        const struct thread_meter *ignored,
                                        const struct pid_list *tree)
{
    struct thread_meter used = {0};
    struct thread_time busiest = {0};

    read_used(meter, tree, &used);
    for (size_t i = 0; i < used.count; i++)
        if (used.threads[i].run_ns > busiest.run_ns && !find_thread(ignored, used.threads[i].id))
            busiest = used.threads[i];
    thread_meter_release(&used);
    return busiest;
}

void thread_meter_release(struct thread_meter *meter)
{
    free(meter->threads);
    *meter = (struct thread_meter){0};
}
