/* Brings production's profiles of the base commit into the recording, or says why there are none.
 */
#include "gate/baseline/baseline.h"
#include "gate/check/state.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/log.h"
#include "util/text.h"
#include "util/units.h"

static int fetch(struct check *check, const char *type, struct baseline *baseline,
                 struct error *err)
{
    const struct config *config = check->policy->config;
    AUTO_FREE char *folder = recording_production_folder(&check->recording, type);
    struct baseline_query query = {
        .settings = &config->baseline,
        .service = config_service(config),
        .config_folder = config->folder,
        .repo = check->repo,
        .commit = check->sides[SIDE_BASELINE].commit,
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

static void describe(struct check *check, const struct baseline *baseline)
{
    struct manifest *manifest = &check->recording.manifest;
    int64_t age_ns = MAX_OF(clock_wall_ns() - baseline->newest_ns, 0);
    AUTO_BUFFER note = {0};

    manifest->baseline.commit = arena_strdup(&manifest->arena, baseline->commit.hex);
    manifest->baseline.store = arena_strdup(&manifest->arena, baseline->store);
    buffer_printf(&note, "Production baseline: %zu profile%s of %.*s", baseline->replicates.count,
                  text_plural(baseline->replicates.count), SHORT_ID_LENGTH, baseline->commit.hex);
    if (baseline->behind >= 0) {
        manifest->baseline.behind = (double)baseline->behind;
        buffer_printf(&note, ", %jd commit%s behind the base", (intmax_t)baseline->behind,
                      text_plural((size_t)baseline->behind));
    }
    if (baseline->newest_ns) {
        manifest->baseline.age_seconds = clock_seconds(age_ns - age_ns % NS_PER_SECOND);
        buffer_printf(&note, ", %s old", units_duration((double)age_ns).text);
    }
    log_note("%s", buffer_text(&note));
}

static int go_without(struct check *check, struct error *err)
{
    bool is_absent = err->kind == ERROR_NOT_FOUND;

    if (err->kind == ERROR_INTERRUPTED)
        return -1;
    if (!check->options->no_base_build && !check->policy->config->baseline.required) {
        strlist_addf(
            &check->warnings, "%s, so the two builds are compared without production's costs: %s",
            is_absent ? "there is no production baseline" : "the baseline store could not be read",
            err->message);
        return 0;
    }
    error_wrap(err, "%s needs a production baseline",
               check->options->no_base_build ? "--no-base-build" : "baseline_required");
    return err->hint[0]
               ? -1
               : error_hint(
                     err, "store one with 'profduel baseline put' or 'profduel baseline collect'");
}

int check_fetch_production(struct check *check, struct error *err)
{
    static const char *const cpu_alone[] = {"cpu"};
    const struct strlist *measures = &check->policy->config->check.measures;
    /* Where the builds are paired, production only weighs the findings, and does that by CPU. */
    bool decides = check->options->no_base_build;
    size_t count = decides ? measures->count : ARRAY_LEN(cpu_alone);

    for (size_t i = 0; i < count; i++) {
        struct baseline baseline = {0};
        int status = fetch(check, decides ? measures->items[i] : cpu_alone[i], &baseline, err);

        if (status == 0 && i == 0)
            describe(check, &baseline);
        for (size_t w = 0; w < baseline.warnings.count; w++)
            strlist_addf_once(&check->warnings, "%s", baseline.warnings.items[w]);
        baseline_release(&baseline);
        if (status < 0)
            return go_without(check, err);
    }
    return 0;
}
