#include "cli/baseline/collection.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/console.h"
#include "util/clock.h"
#include "util/text.h"

static void warn_once(struct strlist *told, const char *warning)
{
    if (strlist_has(told, warning))
        return;
    strlist_add(told, warning);
    console_warn("%s", warning);
}

static void warn_about(struct strlist *told, const char *subject, const char *message)
{
    AUTO_FREE char *warning = xasprintf("%s: %s", subject, message);

    warn_once(told, warning);
}

static void warn_of_all(struct collection *collection, const struct strlist *warnings)
{
    for (size_t i = 0; i < warnings->count; i++)
        warn_once(&collection->told, warnings->items[i]);
}

void collection_note_window(struct collection *collection, const struct agent_window *window)
{
    warn_of_all(collection, &window->warnings);
    collection->losses.lost_samples += window->losses.lost_samples;
    collection->losses.full_maps += window->losses.full_maps;
    collection->losses.unclear_samples += window->losses.unclear_samples;
    collection->without_commit = window->without_commit;
}

static struct service_tally *tally_of(struct collection *collection, const char *service)
{
    for (size_t i = 0; i < collection->service_count; i++)
        if (text_equal(collection->services[i].name, service))
            return &collection->services[i];

    struct service_tally *tally =
        ARRAY_PUSH(collection->services, collection->service_count, collection->service_capacity);

    *tally = (struct service_tally){.name = xstrdup(service)};
    return tally;
}

static void review(struct collection *collection, const struct collected *item)
{
    struct fleet_window *result = item->result;

    if (result->profile && profile_total(result->profile, 0) > 0) {
        for (size_t i = 0; i < result->profile->warnings.count; i++)
            warn_about(&collection->advised,
                       collection->warns_by_service ? item->service : item->instance,
                       result->profile->warnings.items[i]);
        return;
    }
    if (result->profile)
        error_record(&result->error, ERROR_FAILED, "it was idle, and gave no samples");
    profile_free(result->profile);
    result->profile = NULL;
    tally_of(collection, item->service)->missed++;
    collection->last_miss = result->error;

    AUTO_FREE char *why = xasprintf(*result->error.hint ? "%s (%s)" : "%s%s", result->error.message,
                                    result->error.hint);

    warn_about(&collection->told, item->instance, why);
}

/* Takes the first and the others of its service and commit: during a rollout there are two. */
static int store_like_first(struct collection *collection, struct collected *items, size_t count,
                            struct error *err)
{
    struct profile_list profiles = {0};
    bool is_stored = false;

    for (size_t i = 0; i < count; i++) {
        if (items[i].result->profile && text_equal(items[i].service, items->service) &&
            text_equal(items[i].commit.hex, items->commit.hex)) {
            profile_list_add(&profiles, items[i].result->profile);
            items[i].result->profile = NULL;
        }
    }

    struct service_tally *tally = tally_of(collection, items->service);
    int status = delivery_put(&collection->delivery, items->service, &items->commit, &profiles,
                              &is_stored, err);

    if (is_stored) {
        tally->stored += profiles.count;
        strlist_addf_once(&tally->commits, "%s", items->commit.hex);
    } else if (status == 0) {
        tally->spooled += profiles.count;
    }
    profile_list_release(&profiles);
    return status;
}

int collection_store(struct collection *collection, struct collected *items, size_t count,
                     struct error *err)
{
    int status = 0;

    for (size_t i = 0; i < count; i++)
        review(collection, &items[i]);
    /* A store that refuses one service may take the others. */
    for (size_t i = 0; i < count; i++)
        if (items[i].result->profile && store_like_first(collection, &items[i], count - i, err) < 0)
            status = -1;
    delivery_resend(&collection->delivery);
    warn_of_all(collection, &collection->delivery.warnings);
    strlist_release(&collection->delivery.warnings);
    return status;
}

static struct service_tally sum_tallies(const struct collection *collection)
{
    struct service_tally sum = {0};

    for (size_t i = 0; i < collection->service_count; i++) {
        const struct service_tally *tally = &collection->services[i];

        sum.stored += tally->stored;
        sum.missed += tally->missed;
        sum.spooled += tally->spooled;
        for (size_t j = 0; j < tally->commits.count; j++)
            strlist_addf_once(&sum.commits, "%s", tally->commits.items[j]);
    }
    return sum;
}

static void put_tally(json_t *object, const struct service_tally *tally)
{
    json_object_set_new(object, "commits", json_from_strlist(&tally->commits));
    json_put_number(object, "profiles", (double)tally->stored);
    json_put_number(object, "missed", (double)tally->missed);
    json_put_number(object, "spooled", (double)tally->spooled);
}

static void print_json(const struct collection *collection, const struct service_tally *sum)
{
    json_t *document = store_session_document(collection->session);
    json_t *services = json_ensure_object(document, "services");

    if (collection->service_count == 1)
        json_put_text(document, "service", collection->services->name);
    put_tally(document, sum);
    for (size_t i = 0; i < collection->service_count; i++)
        put_tally(json_ensure_object(services, collection->services[i].name),
                  &collection->services[i]);
    json_put_number(document, "resent", (double)collection->delivery.counts.resent);
    json_put_number(document, "dropped", (double)collection->delivery.counts.dropped);
    json_put_number(document, "lost_samples", (double)collection->losses.lost_samples);
    json_put_number(document, "unclear_samples", (double)collection->losses.unclear_samples);
    json_put_number(document, "full_maps", (double)collection->losses.full_maps);
    json_put_number(document, "without_commit", (double)collection->without_commit);
    output_print_json(document);
}

static void print_text(const struct collection *collection)
{
    const char *store = store_label(collection->session->store);
    size_t resent = collection->delivery.counts.resent;

    for (size_t i = 0; i < collection->service_count; i++) {
        const struct service_tally *tally = &collection->services[i];
        AUTO_BUFFER commits = {0};

        for (size_t j = 0; j < tally->commits.count; j++)
            buffer_printf(&commits, "%s%.*s", j ? " and " : "", SHORT_ID_LENGTH,
                          tally->commits.items[j]);
        if (tally->stored)
            console_say("Stored %zu of %zu profiles of '%s' for commit %s in '%s'", tally->stored,
                        tally->stored + tally->missed + tally->spooled, tally->name,
                        buffer_text(&commits), store);
    }
    if (resent)
        console_say("Stored %zu profile%s from the spool in '%s'", resent, text_plural(resent),
                    store);
    if (collection->without_commit)
        console_say("Left out %zu cgroup%s whose processes name no commit",
                    collection->without_commit, text_plural(collection->without_commit));
}

static void warn_of_losses(const struct collection *collection)
{
    const struct agent_losses *losses = &collection->losses;
    size_t dropped = collection->delivery.counts.dropped;

    if (losses->lost_samples)
        console_warn("%" PRIu64 " samples were lost, since they came faster than they were read",
                     losses->lost_samples);
    if (losses->full_maps)
        console_warn("a map of processes, files or stacks was full %" PRIu64 " times: name fewer "
                     "cgroups, or shorten --window",
                     losses->full_maps);
    if (losses->unclear_samples)
        console_warn("%" PRIu64 " samples are left out, since their processes ended before they "
                     "could be told from those of another service or commit",
                     losses->unclear_samples);
    if (dropped)
        console_warn("the spool has dropped %zu profile%s", dropped, text_plural(dropped));
}

static int explain_nothing(const struct collection *collection, const struct service_tally *sum,
                           struct error *err)
{
    if (sum->missed) {
        *err = collection->last_miss;
    } else if (collection->without_commit) {
        error_record(err, ERROR_FAILED, "no process that ran names its commit");
        error_record_hint(err, "start the services with PROFDUEL_COMMIT, or give --commit, "
                               "--commit-command, --commit-from or --builds");
    } else {
        error_record(err, ERROR_FAILED, "all were idle");
    }
    return error_wrap(err, "no instance gave a profile");
}

static void release_round(struct collection *collection)
{
    for (size_t i = 0; i < collection->service_count; i++) {
        free(collection->services[i].name);
        strlist_release(&collection->services[i].commits);
    }
    collection->service_count = 0;
    collection->losses = (struct agent_losses){0};
    collection->delivery.counts = (struct delivery_counts){0};
    strlist_release(&collection->told);
    if (clock_now_ns() - collection->advised_since_ns > NS_PER_HOUR) {
        strlist_release(&collection->advised);
        collection->advised_since_ns = clock_now_ns();
    }
}

int collection_end_round(struct collection *collection, enum output_format format, int status,
                         struct error *err)
{
    const struct delivery *delivery = &collection->delivery;
    struct service_tally sum = sum_tallies(collection);
    size_t waiting = delivery->spool ? spool_count(delivery->spool) : 0;

    console_end_progress();
    warn_of_losses(collection);
    if (sum.stored || sum.spooled || delivery->counts.resent) {
        if (format == OUTPUT_JSON)
            print_json(collection, &sum);
        else
            print_text(collection);
        fflush(stdout);
    }
    if (status == 0 && sum.spooled && waiting) {
        *err = delivery->failure;
        status = error_wrap(err, "the spool keeps %zu profile%s for later", waiting,
                            text_plural(waiting));
    } else if (status == 0 && !sum.stored && !sum.spooled) {
        status = explain_nothing(collection, &sum, err);
    }
    strlist_release(&sum.commits);
    release_round(collection);
    return status;
}

void collection_release(struct collection *collection)
{
    release_round(collection);
    free(collection->services);
    strlist_release(&collection->advised);
    delivery_release(&collection->delivery);
}
