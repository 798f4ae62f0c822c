#include "gate/check/recording.h"

#include <stdlib.h>

#include "gate/analysis/calls_file.h"
#include "gate/analysis/change_record.h"
#include "gate/analysis/machine_code.h"
#include "gate/report/report.h"
#include "profile/format/format.h"
#include "profile/load/dataset_load.h"
#include "profile/measure_type.h"
#include "util/file.h"

#define MANIFEST "run.json"
#define PRODUCTION "production"
#define ROUTES "routes"
#define SOAK "soak"
#define PHASES "phases"

static void list_own_paths(const char *folder, struct strlist *paths)
{
    static const char *const names[] = {RECORDING_CONFIG, CHANGE_RECORD_FILE,
                                        CALLS_FILE,       MACHINE_CODE_FILE,
                                        RECORDING_COUNTS, RECORDING_CONFIRMATION,
                                        PRODUCTION,       SOAK,
                                        PHASES,           ROUTES,
                                        RECORDING_SURVEY, MANIFEST};

    for (const struct measure_type *type = measure_types; type->name; type++)
        if (type->folder)
            strlist_take(paths, path_join(folder, type->folder));
    for (size_t i = 0; i < ARRAY_LEN(names); i++)
        strlist_take(paths, path_join(folder, names[i]));
}

static bool holds_recording(const char *folder)
{
    AUTO_FREE char *path = path_join(folder, MANIFEST);
    json_t *manifest = NULL;
    struct error ignored;
    bool is_ours = json_read_file(path, &manifest, &ignored) == 0 &&
                   json_object_get(manifest, "profduel_recording");

    json_decref(manifest);
    return is_ours;
}

static int clear_folder(const char *folder, struct error *err)
{
    AUTO_STRLIST paths = {0};
    bool is_ours = holds_recording(folder);

    list_own_paths(folder, &paths);
    for (size_t i = 0; i < paths.count; i++) {
        if (!is_ours && file_exists(paths.items[i])) {
            error_set(err, "'%s' is in the way, and no earlier check wrote it", paths.items[i]);
            return error_hint(err, "give --out a folder of its own");
        }
        if (folder_remove(paths.items[i], err) < 0)
            return -1;
    }
    /* After a failure, an earlier run's pass must not be there to be posted. */
    return is_ours ? report_remove(folder, err) : 0;
}

static int save_manifest(const struct recording *recording, struct error *err)
{
    AUTO_FREE char *path = path_join(recording->folder, MANIFEST);
    json_auto_t *document = manifest_to_json(&recording->manifest);

    return json_write_file(path, document, err);
}

int recording_create(struct recording *recording, const char *folder, struct error *err)
{
    recording->folder = xstrdup(folder);
    manifest_init(&recording->manifest);
    if (folder_make(folder, err) < 0 || clear_folder(folder, err) < 0)
        return -1;
    return save_manifest(recording, err);
}

/* An artifact that lost a measure's folder must not pass on the others. */
static int check_folders(const struct recording *recording, struct error *err)
{
    const struct strlist *folders = &recording->manifest.folders;

    for (size_t i = 0; i < folders->count; i++) {
        AUTO_FREE char *folder = path_join(recording->folder, folders->items[i]);

        if (!folder_exists(folder))
            return error_set(err, "'%s' was recorded, but is missing", folder);
    }
    return 0;
}

int recording_open(struct recording *recording, const char *folder, struct error *err)
{
    AUTO_FREE char *path = path_join(folder, MANIFEST);
    json_auto_t *document = NULL;

    recording->folder = xstrdup(folder);
    manifest_init(&recording->manifest);
    if (json_read_file(path, &document, err) < 0)
        return error_hint(err, "--from takes folders that 'profduel check --out' wrote");

    json_int_t format = json_integer_value(json_object_get(document, "profduel_recording"));

    if (format < 1)
        return error_set(err, "'%s' was not written by profduel check", path);
    if (format > RECORDING_FORMAT) {
        error_set(err, "'%s' is in format %d, and this profduel reads up to %d", path, (int)format,
                  RECORDING_FORMAT);
        return error_hint(err, "use the version that recorded it, or a later one");
    }
    manifest_read(&recording->manifest, document);
    if (recording->manifest.is_whole)
        return check_folders(recording, err);
    error_set(err, "the check that wrote '%s' did not finish", folder);
    return error_hint(err, "see why that job failed, and run it again");
}

static void note_if_recorded(struct recording *recording, const char *name)
{
    AUTO_FREE char *folder = path_join(recording->folder, name);

    if (folder_exists(folder))
        strlist_addf_once(&recording->manifest.folders, "%s", name);
}

int recording_finish(struct recording *recording, struct error *err)
{
    for (const struct measure_type *type = measure_types; type->name; type++)
        if (type->folder)
            note_if_recorded(recording, type->folder);
    for (size_t i = 0; i < recording->manifest.aimed.count; i++) {
        AUTO_FREE char *folder = recording_route_folder(i, "cpu");

        note_if_recorded(recording, folder);
    }
    recording->manifest.is_whole = true;
    return save_manifest(recording, err);
}

void recording_release(struct recording *recording)
{
    free(recording->folder);
    manifest_release(&recording->manifest);
    *recording = (struct recording){0};
}

static char *side_folder(const struct recording *recording, const char *measure, enum side side)
{
    return xasprintf("%s/%s/%s", recording->folder, measure, side_names[side]);
}

int recording_add_round(const struct recording *recording, const char *measure, enum side side,
                        size_t round, struct profile *const *windows, size_t count,
                        struct error *err)
{
    AUTO_FREE char *rounds = side_folder(recording, measure, side);
    AUTO_FREE char *folder = count > 1 ? xasprintf("%s/%03zu", rounds, round) : xstrdup(rounds);

    if (folder_make(folder, err) < 0)
        return -1;
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *path = xasprintf("%s/%03zu.pb.gz", folder, count > 1 ? i + 1 : round);

        if (profile_save(windows[i], path, err) < 0)
            return -1;
    }
    return 0;
}

int recording_drop_folder(const struct recording *recording, const char *measure, struct error *err)
{
    AUTO_FREE char *folder = path_join(recording->folder, measure);

    return folder_remove(folder, err);
}

static int list_if_present(const char *folder, struct strlist *replicates, struct error *err)
{
    return folder_exists(folder) ? dataset_list_replicates(folder, replicates, err) : 0;
}

int recording_list_rounds(const struct recording *recording, const char *measure, enum side side,
                          struct strlist *replicates, struct error *err)
{
    AUTO_FREE char *folder = side_folder(recording, measure, side);

    return list_if_present(folder, replicates, err);
}

int recording_load_survey(const struct recording *recording, const struct policy_settings *policy,
                          struct route_survey *survey, struct error *err)
{
    struct selection selection = {"cpu", .ignore = policy->ignore, .renames = policy->renames};
    struct strlist profiles[SIDE_COUNT] = {0};
    int status = 0;

    for (enum side side = 0; side < SIDE_COUNT && status == 0; side++)
        status = recording_list_rounds(recording, RECORDING_SURVEY, side, &profiles[side], err);
    if (status == 0)
        status =
            route_survey_load(survey, &recording->manifest.surveyed, profiles, &selection, err);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        strlist_release(&profiles[side]);
    return status;
}

char *recording_route_folder(size_t index, const char *measure)
{
    return xasprintf(ROUTES "/%03zu/%s", index + 1, measure);
}

char *recording_soak_folder(const char *measure)
{
    return path_join(SOAK, measure);
}

char *recording_phase_folder(const char *metric, const char *type)
{
    return xasprintf(PHASES "/%s/%s", metric, type);
}

char *recording_production_folder(const struct recording *recording, const char *type)
{
    return xasprintf("%s/" PRODUCTION "/%s", recording->folder, type);
}

int recording_list_production(const struct recording *recording, const char *type,
                              struct strlist *replicates, struct error *err)
{
    AUTO_FREE char *folder = recording_production_folder(recording, type);

    return list_if_present(folder, replicates, err);
}
