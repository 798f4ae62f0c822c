/* Brings production's profiles of the base commit into the recording, or says why there are none.
 */
#include "gate/baseline/baseline.h"
#include "gate/check/job.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/log.h"
#include "util/text.h"
#include "util/units.h"

static int fetch(struct job *job, const char *type, struct baseline *baseline, struct error *err)
{
    const struct config *config = job->policy->config;
    AUTO_FREE char *folder = recording_production_folder(&job->recording, type);
    struct baseline_query query = {
        .settings = &config->baseline,
        .service = config_service(config),
        .config_folder = config->folder,
        .repo = job->repo,
        .commit = job->sides[SIDE_BASELINE].commit,
        .type = type,
    };
    struct error ignored;

    if (!query.commit.hex[0])
        return error_set_kind(err, ERROR_NOT_FOUND, "the base commit is unknown");
    if (folder_make(folder, err) == 0 && baseline_fetch(baseline, &query, folder, err) == 0)
        return 0;
    folder_remove(folder, &ignored);
    return -1;
}

static void describe(struct job *job, const struct baseline *baseline)
{
    json_t *production = json_ensure_object(job->recording.manifest, "production");
    int64_t age_ns = MAX_OF(clock_wall_ns() - baseline->newest_ns, 0);
    AUTO_BUFFER note = {0};

    json_put_text(production, "commit", baseline->commit.hex);
    json_put_text(production, "store", baseline->store);
    buffer_printf(&note, "Production baseline: %zu profile%s of %.*s", baseline->replicates.count,
                  text_plural(baseline->replicates.count), SHORT_ID_LENGTH, baseline->commit.hex);
    if (baseline->behind >= 0) {
        json_put_number(production, "behind", (double)baseline->behind);
        buffer_printf(&note, ", %jd commit%s behind the base", (intmax_t)baseline->behind,
                      text_plural((size_t)baseline->behind));
    }
    if (baseline->newest_ns) {
        json_put_number(production, "age_seconds", clock_seconds(age_ns - age_ns % NS_PER_SECOND));
        buffer_printf(&note, ", %s old", units_duration((double)age_ns).text);
    }
    log_note("%s", buffer_text(&note));
}

static int go_without(struct job *job, struct error *err)
{
    bool is_absent = err->kind == ERROR_NOT_FOUND;

    if (err->kind == ERROR_INTERRUPTED)
        return -1;
    if (!job->options->no_base_build && !job->policy->config->baseline.required) {
        strlist_addf(
            &job->warnings, "%s, so the two builds are compared without production's costs: %s",
            is_absent ? "there is no production baseline" : "the baseline store could not be read",
            err->message);
        return 0;
    }
    error_wrap(err, "%s needs a production baseline",
               job->options->no_base_build ? "--no-base-build" : "baseline_required");
    return err->hint[0]
               ? -1
               : error_hint(
                     err, "store one with 'profduel baseline put' or 'profduel baseline collect'");
}

int job_fetch_production(struct job *job, struct error *err)
{
    static const char *const cpu_alone[] = {"cpu"};
    const struct strlist *measures = &job->policy->config->check.measures;
    /* Where the builds are paired, production only weighs the findings, and does that by CPU. */
    bool decides = job->options->no_base_build;
    size_t count = decides ? measures->count : ARRAY_LEN(cpu_alone);

    for (size_t i = 0; i < count; i++) {
        struct baseline baseline = {0};
        int status = fetch(job, decides ? measures->items[i] : cpu_alone[i], &baseline, err);

        if (status == 0 && i == 0)
            describe(job, &baseline);
        for (size_t w = 0; w < baseline.warnings.count; w++)
            strlist_addf_once(&job->warnings, "%s", baseline.warnings.items[w]);
        baseline_release(&baseline);
        if (status < 0)
            return go_without(job, err);
    }
    return 0;
}
