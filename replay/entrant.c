#include "replay/entrant.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "profile/record/symbolizer.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/text.h"

/* The profiles are in hand by then, so the service need not end in good order. */
#define STOP_GRACE_NS (500 * NS_PER_MS)

static int open_recorder(struct entrant *entrant, const struct record_settings *record,
                         struct strlist *environment, struct error *err)
{
    entrant->recorder_folder = path_join(entrant->folder, "recorder");
    entrant->record = *record;
    entrant->record.scratch = entrant->recorder_folder;
    entrant->record.is_whole_run = !entrant->stage->playlist;
    if (folder_make(entrant->recorder_folder, err) < 0)
        return -1;
    return recorder_new(&entrant->recorder, &entrant->record,
                        entrant->recipe->run ? environment : NULL, err);
}

int entrant_start(struct entrant *entrant, struct stage *stage, const struct service_recipe *recipe,
                  const struct record_settings *record, struct error *err)
{
    AUTO_STRLIST environment = {0};

    *entrant = (struct entrant){.stage = stage,
                                .recipe = recipe,
                                .folder = xasprintf("%s/%04u", stage->scratch, ++stage->starts)};
    if (service_new(&entrant->service, recipe, entrant->folder, &stage->environment,
                    &stage->port_cursor, err) < 0)
        return -1;
    if (record && open_recorder(entrant, record, &environment, err) < 0)
        return -1;
    return service_start(entrant->service, &environment, !stage->playlist, err);
}

int entrant_connect(struct entrant *entrant, struct error *err)
{
    const struct stage *stage = entrant->stage;

    if (service_await_ready(entrant->service, stage->player, err) < 0)
        return -1;
    if (player_new(&entrant->player, stage->playlist, service_url(entrant->service), stage->player,
                   err) < 0)
        return -1;
    return player_log_in(entrant->player, err) < 0 ? service_explain(entrant->service, err) : 0;
}

int entrant_play(struct entrant *entrant, size_t first, size_t count, struct tally *tally,
                 struct error *err)
{
    if (player_play(entrant->player, first % playlist_length(entrant->stage->playlist), count,
                    tally, err) < 0)
        return service_explain(entrant->service, err);
    return 0;
}

static struct record_target find_target(const struct entrant *entrant, struct pid_list *family,
                                        int64_t expected_ns)
{
    service_list_processes(entrant->service, family);
    return (struct record_target){
        .pids = family,
        .url = entrant->player ? service_url(entrant->service) : NULL,
        .expected_ns = expected_ns,
        .launched = entrant->recipe->pid_command ? NULL : service_process(entrant->service),
        .ends_at_rest = entrant->player && entrant->recipe->run,
    };
}

int entrant_rehearse(struct entrant *entrant, struct error *err)
{
    AUTO_PID_LIST family = {0};
    struct record_target target = find_target(entrant, &family, NS_PER_SECOND);

    if (recorder_rehearse(entrant->recorder, &target, err) < 0)
        return error_wrap(err, "cannot record the %s build", entrant->recipe->side);
    return 0;
}

int entrant_begin_window(struct entrant *entrant, int64_t expected_ns, struct error *err)
{
    AUTO_PID_LIST family = {0};
    struct record_target target = find_target(entrant, &family, expected_ns);

    if (recorder_begin(entrant->recorder, &target, err) < 0)
        return error_wrap(err, "cannot record the %s build", entrant->recipe->side);
    return 0;
}

int entrant_end_window(struct entrant *entrant, struct error *err)
{
    if (entrant->player && service_check_alive(entrant->service, err) < 0)
        return -1;
    if (recorder_end(entrant->recorder, err) < 0)
        return error_wrap(err, "cannot record the %s build", entrant->recipe->side);
    return 0;
}

static void list_archives(pid_t pid, struct strlist *archives)
{
    AUTO_FREE char *folder = xasprintf("/proc/%d/fd", pid);
    AUTO_STRLIST fds = {0};
    struct error ignored;

    folder_list(folder, &fds, &ignored);
    for (size_t i = 0; i < fds.count; i++) {
        char target[PATH_MAX] = "";
        struct stat info;

        if (readlink(fds.items[i], target, sizeof(target) - 1) > 0 &&
            text_ends_with(target, ".jar") && stat(fds.items[i], &info) == 0)
            strlist_addf_once(archives, "%jx:%jx", (uintmax_t)info.st_dev, (uintmax_t)info.st_ino);
    }
}

void entrant_list_files(const struct entrant *entrant, struct outcome *outcome)
{
    AUTO_PID_LIST family = {0};

    service_list_processes(entrant->service, &family);
    symbolizer_list_binaries(entrant->record.symbols, &family, &outcome->binaries);
    for (size_t i = 0; i < family.count; i++)
        list_archives(family.pids[i], &outcome->archives);
}

int entrant_finish(struct entrant *entrant, struct outcome *outcome, struct error *err)
{
    AUTO_PID_LIST family = {0};

    service_list_processes(entrant->service, &family);
    outcome->peak_resident_bytes = proctree_peak_resident_bytes(&family);
    /* A graceful shutdown would wait for our open connections. */
    player_free(entrant->player);
    entrant->player = NULL;
    if (service_stop(entrant->service, STOP_GRACE_NS, err) < 0)
        return -1;
    if (recorder_finish(entrant->recorder, &outcome->windows, err) < 0)
        return error_wrap(err, "cannot record the %s build", entrant->recipe->side);
    for (size_t i = 0; i < outcome->windows.count; i++)
        outcome->windows.items[i]->origin.requests =
            (double)outcome->requests / (double)outcome->windows.count;
    return 0;
}

void entrant_release(struct entrant *entrant)
{
    struct error ignored;

    player_free(entrant->player);
    recorder_free(entrant->recorder);
    service_free(entrant->service);
    if (entrant->folder)
        folder_remove(entrant->folder, &ignored);
    free(entrant->folder);
    free(entrant->recorder_folder);
    *entrant = (struct entrant){0};
}

void outcome_release(struct outcome *outcome)
{
    profile_list_release(&outcome->windows);
    tally_free(outcome->tally);
    strlist_release(&outcome->binaries);
    strlist_release(&outcome->archives);
    *outcome = (struct outcome){0};
}
