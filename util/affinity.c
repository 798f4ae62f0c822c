#include "util/affinity.h"

bool affinity_narrow(struct affinity_change *change, pid_t id, const cpu_set_t *wanted)
{
    cpu_set_t narrowed;

    change->id = id;
    if (sched_getaffinity(id, sizeof(change->allowed), &change->allowed) < 0)
        return false;
    CPU_AND(&narrowed, &change->allowed, wanted);
    return sched_setaffinity(id, sizeof(narrowed), &narrowed) == 0;
}

void affinity_restore(const struct affinity_change *changes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sched_setaffinity(changes[i].id, sizeof(changes[i].allowed), &changes[i].allowed);
}
