#include "replay/load/time_slice.h"

#include <signal.h>

void time_slice_pause(const struct process *process)
{
    kill(-process_pid(process), SIGSTOP);
}

bool time_slice_run(struct process *process, bool pauses_after)
{
    kill(-process_pid(process), SIGCONT);
    if (process_has_ended(process, TIME_SLICE_NS))
        return true;
    if (pauses_after)
        time_slice_pause(process);
    return false;
}
