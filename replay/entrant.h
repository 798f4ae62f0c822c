/* One build in one round: its service, the player that talks to it, and its recorder. */
#pragma once

#include "profile/record/recorder.h"
#include "replay/service.h"

/* What all the rounds of a run share. */
struct stage {
    const struct playlist *playlist; /* NULL where the command itself is the workload */
    const struct player_options *player;
    const char *scratch;
    struct strlist environment; /* changes for every command, as in a process_spec */
    int64_t command_limit_ns;   /* for one run of a plain command; the scout sets it */
    unsigned port_cursor;
    unsigned starts;
};

/* What one build did in one round. */
struct outcome {
    struct profile_list windows; /* each with its request count */
    struct tally *tally;         /* NULL without a playlist */
    size_t requests;
    int64_t peak_resident_bytes;
    struct strlist binaries; /* that it had loaded, by content */
    struct strlist archives; /* the jars that it had open, by inode */
};

struct entrant {
    struct stage *stage;
    const struct service_recipe *recipe;
    char *folder;
    char *recorder_folder;
    struct record_settings record;
    struct service *service;
    struct player *player;
    struct recorder *recorder;
};

/* `record` may be NULL. Release the entrant whether or not this succeeds. */
int entrant_start(struct entrant *entrant, struct stage *stage, const struct service_recipe *recipe,
                  const struct record_settings *record, struct error *err);
/* Waits until the service is ready, and logs in. */
int entrant_connect(struct entrant *entrant, struct error *err);
int entrant_play(struct entrant *entrant, size_t first, size_t count, struct tally *tally,
                 struct error *err);
/* Lets the warm-up mend what the profiler's first start does to a JIT. */
int entrant_rehearse(struct entrant *entrant, struct error *err);
int entrant_begin_window(struct entrant *entrant, int64_t expected_ns, struct error *err);
int entrant_end_window(struct entrant *entrant, struct error *err);
/* Notes which files the running service consists of. */
void entrant_list_files(const struct entrant *entrant, struct outcome *outcome);
/* Stops the service and adds its profiles to an outcome whose `requests` is set. */
int entrant_finish(struct entrant *entrant, struct outcome *outcome, struct error *err);
void entrant_release(struct entrant *entrant);

void outcome_release(struct outcome *outcome);
