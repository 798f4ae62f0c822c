#include "record/sampler/cpu_total.h"

#include "profile/measure.h"
#include "util/text.h"

/*
 * The sampling clock also runs while a hypervisor has taken the CPU away, so samples may exceed
 * the charge. By more than this, it is the charge that is wrong: it has lost ended processes.
 */
#define MOST_EXCESS 2.0
/* With less than this share sampled, of at least so many periods, something escaped the sampler. */
#define LEAST_SAMPLED_SHARE 0.5
#define ENOUGH_PERIODS 50

/* -1 if the profile has no CPU time in nanoseconds. */
static int find_time(const struct profile *profile)
{
    int type = profile_find_type(profile, "cpu");

    return type >= 0 && text_equal(profile->types[type].unit, UNIT_NANOSECONDS) ? type : -1;
}

static double total_time_ns(const struct profile *profile)
{
    int type = find_time(profile);

    return type < 0 ? 0 : profile_total(profile, (size_t)type);
}

void cpu_total_scale(struct profile *profile, double charged_ns)
{
    int type = find_time(profile);
    double sampled_ns = total_time_ns(profile);

    for (size_t i = 0; sampled_ns > 0 && i < profile->sample_count; i++)
        profile->values[i * profile->type_count + (size_t)type] *= charged_ns / sampled_ns;
}

void cpu_total_add_kernel(struct profile *profile, double time_ns)
{
    int type = find_time(profile);

    if (type < 0 || time_ns <= 0)
        return;

    struct profile_function kernel = {.name = PROFILE_KERNEL_FRAME};
    uint32_t frame = profile_add_frame(
        profile, (struct profile_frame){.function = profile_add_function(profile, &kernel)});

    profile_add_sample(profile, &frame, 1, 0)[type] = time_ns;
}

void cpu_total_warn_if_unsampled(struct profile *profile, double charged_ns)
{
    if (find_time(profile) >= 0 && total_time_ns(profile) < LEAST_SAMPLED_SHARE * charged_ns &&
        charged_ns > ENOUGH_PERIODS * (double)profile->period)
        strlist_add(
            &profile->warnings,
            "most of the CPU time has no stack and counts as " PROFILE_KERNEL_FRAME
            ": either it is in system calls, whose callers show with kernel.perf_event_paranoid=1, "
            "or threads end before their first sample, which a higher rate mends");
}

void cpu_total_fill(struct profile *profile, double charged_ns)
{
    double sampled_ns = total_time_ns(profile);

    if (sampled_ns <= charged_ns)
        cpu_total_add_kernel(profile, charged_ns - sampled_ns);
    else if (sampled_ns < MOST_EXCESS * charged_ns)
        cpu_total_scale(profile, charged_ns);
}
