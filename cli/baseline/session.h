/* What the `baseline` commands share: their common flags, and the config, repository and store. */
#pragma once

#include "cli/command.h"
#include "cli/output.h"
#include "gate/baseline/store.h"
#include "gate/config/config.h"

struct store_flags {
    const char *config;
    const char *store;
    const char *service;
};

/* For an OPTION_GROUP over a struct store_flags. */
extern const struct option store_flag_rows[];

struct store_session {
    struct config *config;
    struct store_place place; /* its repo is NULL outside a repository */
    struct store *store;
    char *location;
};

/* Close the session whether this succeeds or not. */
int store_session_open(struct store_session *session, const struct store_flags *flags,
                       struct error *err);
/* Prints the store's warnings too. */
void store_session_close(struct store_session *session);
/* NULL is HEAD. A whole id need not be in the repository, nor need there be one. */
int store_session_commit(const struct store_session *session, const char *revision,
                         struct commit_id *commit, struct error *err);

#define AUTO_STORE_SESSION __attribute__((cleanup(store_session_close))) struct store_session

/* The members that each command's JSON starts with. */
json_t *store_session_document(const struct store_session *session);

extern const struct command baseline_get_command;
extern const struct command baseline_list_command;
extern const struct command baseline_prune_command;
extern const struct command baseline_put_command;
