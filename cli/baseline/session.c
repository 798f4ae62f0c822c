#include "cli/baseline/session.h"

#include <stdlib.h>
#include <string.h>

#include "cli/console.h"
#include "util/clock.h"

const struct option store_flag_rows[] = {
    {.name = "store",
     .type = OPTION_TEXT,
     .offset = offsetof(struct store_flags, store),
     .placeholder = "STORE",
     .check = store_check_location,
     .help = "The store, in place of the config's `baseline`",
     .example = "s3://perf/baselines"},
    {.name = "service",
     .type = OPTION_TEXT,
     .offset = offsetof(struct store_flags, service),
     .placeholder = "NAME",
     .check = config_check_service_name,
     .help = "The service, in place of the config's",
     .example = "shop"},
    {.name = "config",
     .type = OPTION_TEXT,
     .offset = offsetof(struct store_flags, config),
     .placeholder = "FILE",
     .help = "The config, in place of the nearest " CONFIG_FILE_NAME,
     .example = "services/shop/" CONFIG_FILE_NAME},
    {0},
};

int store_session_open(struct store_session *session, const struct store_flags *flags,
                       struct error *err)
{
    *session = (struct store_session){0};
    interrupt_catch();
    if (config_load(&session->config, flags->config, err) < 0)
        return -1;

    struct config *config = session->config;

    session->place =
        (struct store_place){.settings = &config->baseline,
                             .service = flags->service ? flags->service : config_service(config),
                             .config_folder = config->folder};
    if (flags->store) {
        session->location = store_location_from_here(flags->store);
        config->baseline.store = session->location;
    }
    if (repo_open(&session->place.repo, config->folder, err) < 0 &&
        repo_open(&session->place.repo, ".", err) < 0 && err->kind != ERROR_NOT_FOUND)
        return -1;
    return store_open(&session->store, &session->place, err);
}

void store_session_close(struct store_session *session)
{
    if (session->store)
        console_warn_all(store_warnings(session->store));
    store_free(session->store);
    repo_free(session->place.repo);
    config_free(session->config);
    free(session->location);
    *session = (struct store_session){0};
}

int store_session_commit(const struct store_session *session, const char *revision,
                         struct commit_id *commit, struct error *err)
{
    struct repo *repo = session->place.repo;

    if (revision && commit_id_parse(commit, revision, strlen(revision))) {
        /* It may be that of an annotated tag. */
        if (repo)
            repo_resolve_local(repo, revision, commit, err);
        return 0;
    }
    if (repo)
        return repo_resolve(repo, revision ? revision : "HEAD", commit, err);
    error_set(err, "cannot tell which commit '%s' is outside a git repository",
              revision ? revision : "HEAD");
    return error_hint(err, "give the whole id with --commit, as 'git rev-parse HEAD' prints it");
}

json_t *store_session_document(const struct store_session *session)
{
    json_t *document = json_pack("{si}", "schema", 1);

    json_put_text(document, "store", store_label(session->store));
    json_put_text(document, "service", session->place.service);
    return document;
}
