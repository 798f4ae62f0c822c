#include "replay/scout.h"

#include "replay/pacing.h"
#include "replay/plain_command.h"
#include "replay/playlist.h"
#include "replay/tally.h"
#include "replay/turns.h"
#include "util/clock.h"

#define GLANCE_NS (50 * NS_PER_MS)
#define FIRST_LOOK_NS (5 * NS_PER_MS)
/* A command that takes the budget and this many times as long as the scouted one is stuck. */
enum { WORST_SLOWDOWN = 20 };
enum { REFUSALS_TO_GIVE_UP = 1000 };

static const struct runtime *detect_runtime(const struct entrant *entrant)
{
    AUTO_PID_LIST family = {0};

    service_list_processes(entrant->service, &family);
    return runtime_detect(&family);
}

/* Else only the rounds would tell, and a service that refuses may be slow about it. */
static int check_admitted(struct turns *turns, struct outcome *glance, struct error *err)
{
    size_t enough = MIN_OF(playlist_length(glance->tally->playlist), REFUSALS_TO_GIVE_UP);
    AUTO_STRLIST left_to_the_rounds = {0};

    while (tally_is_all_refusals(glance->tally)) {
        if (glance->tally->count >= enough)
            return tally_check_against_capture(glance->tally, &left_to_the_rounds, err);
        if (turns_play(turns, 0, GLANCE_NS, &glance, err) < 0)
            return -1;
    }
    return 0;
}

/* The very first requests open connections and load code. */
static int play_first_requests(struct turns *turns, struct error *err)
{
    struct outcome glance = {.tally = tally_new(turns->entrants->stage->playlist)};
    int status = turns_play(turns, 0, GLANCE_NS, (struct outcome *[]){&glance}, err);

    if (status == 0)
        status = check_admitted(turns, &glance, err);
    outcome_release(&glance);
    return status;
}

static int scout_traffic(struct entrant *entrant, struct scouting *found, struct error *err)
{
    struct turns turns = {.entrants = entrant,
                          .count = 1,
                          .turn_requests = pacing_turn_requests(
                              NS_PER_MS, (size_t)entrant->stage->player->connections)};
    int64_t launch_ns = clock_now_ns();

    if (entrant_connect(entrant, err) < 0)
        return -1;
    found->start_ns = clock_now_ns() - launch_ns;
    if (play_first_requests(&turns, err) < 0)
        return -1;

    size_t first = turns.position;
    int64_t start_cpu_ns = service_cpu_ns(entrant->service);
    int64_t start_ns = clock_now_ns();

    if (turns_play(&turns, 0, GLANCE_NS, NULL, err) < 0)
        return -1;

    double elapsed_ns = (double)(clock_now_ns() - start_ns);

    found->request_ns = elapsed_ns / (double)(turns.position - first);
    found->busy_cores = (double)(service_cpu_ns(entrant->service) - start_cpu_ns) / elapsed_ns;
    found->runtime = detect_runtime(entrant);
    return 0;
}

static int scout_command(struct entrant *entrant, int64_t patience_ns, struct scouting *found,
                         struct error *err)
{
    struct process *process = service_process(entrant->service);
    int64_t start_ns = clock_now_ns();

    entrant->stage->command_limit_ns = patience_ns;
    found->runtime = detect_runtime(entrant);
    if (process_resume(process, err) < 0)
        return -1;
    /* Ever rarer looks, of which the last falls in the command's main work. */
    for (int64_t wait_ns = FIRST_LOOK_NS; !process_has_ended(process, wait_ns);
         wait_ns = MIN_OF(2 * wait_ns, NS_PER_SECOND)) {
        if (interrupt_check(err) < 0 ||
            plain_command_check_time(entrant, clock_now_ns() - start_ns, err) < 0)
            return -1;

        const struct runtime *runtime = detect_runtime(entrant);

        if (!process_has_ended(process, 0))
            found->runtime = runtime;
    }
    found->start_ns = clock_now_ns() - start_ns;
    entrant->stage->command_limit_ns = patience_ns + WORST_SLOWDOWN * found->start_ns;
    found->request_ns = (double)found->start_ns;
    found->busy_cores = (double)process_family_cpu_ns(process) / found->request_ns;
    return plain_command_check_end(entrant, err);
}

int scout_service(struct stage *stage, const struct service_recipe *recipe, int64_t patience_ns,
                  struct scouting *found, struct error *err)
{
    struct entrant entrant;
    int status = entrant_start(&entrant, stage, recipe, NULL, err);

    if (status == 0)
        status = stage->playlist ? scout_traffic(&entrant, found, err)
                                 : scout_command(&entrant, patience_ns, found, err);
    entrant_release(&entrant);
    return status;
}
