#include "record/runtime/io_time.h"

#include "util/procfs.h"

static void add_reading(struct io_time *meter, int sign)
{
    proctree_add_descendants(&meter->family);
    meter->charged_ns += sign * proctree_cpu_ns(&meter->family);
    for (size_t i = 0; i < meter->family.count; i++) {
        struct procfs_stat stat;

        if (procfs_read_stat(&stat, meter->family.pids[i]))
            meter->system_ns += sign * (stat.system_ns + stat.reaped_system_ns);
    }
}

void io_time_begin(struct io_time *meter, const struct pid_list *processes)
{
    io_time_release(meter);
    for (size_t i = 0; i < processes->count; i++)
        pid_list_add(&meter->family, processes->pids[i]);
    add_reading(meter, -1);
}

void io_time_end(struct io_time *meter)
{
    add_reading(meter, 1);
}

void io_time_release(struct io_time *meter)
{
    pid_list_release(&meter->family);
    *meter = (struct io_time){0};
}

static const struct profile_function *leaf_of(const struct profile *profile, size_t index)
{
    static const struct profile_function none = {.name = "", .file = "", .module = ""};
    const struct profile_sample *sample = &profile->samples[index];

    if (sample->depth == 0)
        return &none;
    return &profile->functions[profile->frames[sample->frames[sample->depth - 1]].function];
}

void io_time_correct(const struct io_time *meter, struct profile *window, enum io_share share,
                     bool (*is_io)(const struct profile_function *leaf))
{
    int type = profile_find_type(window, "cpu");
    double charged_ns = (double)meter->charged_ns;
    double io_ns = 0;

    if (type < 0 || charged_ns <= 0 || window->sample_count == 0)
        return;

    double *times = window->values + type;

    for (size_t i = 0; i < window->sample_count; i++)
        if (is_io(leaf_of(window, i)))
            io_ns += times[i * window->type_count];

    double work_ns = profile_total(window, (size_t)type) - io_ns;
    double left_ns = (double)MAX_OF(meter->system_ns, 0);

    if (share == IO_IS_THE_REST)
        left_ns = MAX_OF(charged_ns - work_ns, left_ns);
    if (left_ns >= io_ns || left_ns >= charged_ns || work_ns <= 0)
        return;
    for (size_t i = 0; i < window->sample_count; i++)
        times[i * window->type_count] *=
            is_io(leaf_of(window, i)) ? left_ns / io_ns : (charged_ns - left_ns) / work_ns;
}
