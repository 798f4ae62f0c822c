#include "record/cgroup/cgroup_sampler.h"

#include <stdlib.h>

#include "util/patterns.h"

/* In order of preference. */
static const struct cgroup_sampler *const samplers[] = {&ebpf_cgroup_sampler, &perf_cgroup_sampler};

void cgroup_window_add(struct cgroup_window *window, uint32_t group, struct profile *profile)
{
    *ARRAY_PUSH(window->items, window->count, window->capacity) =
        (struct group_profile){group, profile};
}

void cgroup_window_release(struct cgroup_window *window)
{
    for (size_t i = 0; i < window->count; i++)
        profile_free(window->items[i].profile);
    free(window->items);
    *window = (struct cgroup_window){0};
}

bool cgroup_session_open(struct cgroup_session *session, const struct cgroup_settings *settings,
                         struct strlist *refusals)
{
    bool is_allowed = !settings->sampler;

    for (size_t i = 0; i < ARRAY_LEN(samplers); i++) {
        const struct cgroup_sampler *sampler = samplers[i];
        struct error why;

        is_allowed |= text_equal(settings->sampler, sampler->name);
        if (!is_allowed || !patterns_match(sampler->types, settings->type))
            continue;
        if (sampler->open(&session->state, settings, &why) == 0) {
            session->sampler = sampler;
            return true;
        }
        strlist_addf(refusals, *why.hint ? "%s (%s)" : "%s%s", why.message, why.hint);
    }
    return false;
}

void cgroup_session_close(struct cgroup_session *session)
{
    if (session->sampler)
        session->sampler->close(session->state);
    *session = (struct cgroup_session){0};
}
