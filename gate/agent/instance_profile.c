#include "gate/agent/instance_profile.h"

#include <math.h>

#include "profile/load/merge.h"
#include "record/runtime/runtime.h"
#include "record/sampler/cpu_total.h"

/* A count of samples stays within so many standard deviations of what the charge predicts. */
#define COUNTING_NOISE 4

void instance_profile_join(struct profile **sum, struct profile *part)
{
    struct error ignored;

    if (!*sum) {
        *sum = part;
        return;
    }

    bool is_larger = profile_total(part, 0) > profile_total(*sum, 0);
    struct profile *smaller = is_larger ? *sum : part;

    *sum = is_larger ? part : *sum;
    /* One sampler made both, so their types agree. */
    profile_add_samples_of(*sum, smaller, &ignored);
    (*sum)->origin.cut_stacks += smaller->origin.cut_stacks;
    profile_free(smaller);
}

int instance_profile_check_native(const struct profile *profile, struct error *err)
{
    struct intern_table modules = {0};
    AUTO_FREE bool *is_interpreter = xcalloc(profile->function_count, sizeof(bool));
    AUTO_FREE uint32_t *module_of = xcalloc(profile->function_count, sizeof(uint32_t));
    double interpreted = 0;

    for (size_t i = 0; i < profile->function_count; i++) {
        size_t known = modules.count;

        module_of[i] = intern_add_text(&modules, profile->functions[i].module);
        if (module_of[i] == known)
            is_interpreter[known] =
                runtime_is_interpreter(runtime_of_module(profile->functions[i].module));
    }
    intern_release(&modules);
    for (size_t i = 0; i < profile->sample_count; i++) {
        const struct profile_sample *sample = &profile->samples[i];
        uint32_t at = 0;

        while (at < sample->depth &&
               !is_interpreter[module_of[profile->frames[sample->frames[at]].function]])
            at++;
        if (at < sample->depth)
            interpreted += profile->values[i * profile->type_count];
    }
    if (interpreted <= profile_total(profile, 0) / 2)
        return 0;
    return error_set(err, "it mostly ran an interpreter, whose profiler can attach only to a "
                          "server that runs at a window's start");
}

void instance_profile_set_total(struct profile *profile, double charged_ns)
{
    double expected = charged_ns / (double)profile->period;

    if (profile_total(profile, 0) >= expected - COUNTING_NOISE * sqrt(expected))
        cpu_total_scale(profile, charged_ns);
}
