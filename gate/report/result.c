/*
 * A saved result, as data from an untrusted fork. Renderers take a missing or mistyped detail as
 * absent, so this insists only on what decides the verdict, and on sizes that bound the work.
 */
#include "gate/report/format.h"
#include "gate/report/report.h"
#include "gate/result/result_json.h"
#include "util/file.h"
#include "util/text.h"

#define MOST_FINDINGS 10000

static int check_choice(const json_t *result, const char *key, const char *const choices[3],
                        struct error *err)
{
    for (size_t i = 0; i < 3; i++)
        if (text_equal(json_get_text(result, key), choices[i]))
            return 0;
    return error_set(err, "'%s' is not %s, %s or %s", key, choices[0], choices[1], choices[2]);
}

static int check_findings(const json_t *findings, struct error *err)
{
    json_t *finding = NULL;
    size_t index = 0;

    if (!json_is_array(findings))
        return error_set(err, "'findings' is not a list");
    if (json_array_size(findings) > MOST_FINDINGS)
        return error_set(err, "it has more than %d findings", MOST_FINDINGS);
    json_array_foreach (findings, index, finding)
        if (!finding_style_of(finding))
            return error_set(err, "finding %zu has no known 'kind'", index + 1);
    return 0;
}

int result_validate(const json_t *result, struct error *err)
{
    static const char *const verdicts[] = {"pass", "regression", "inconclusive"};
    static const char *const designs[] = {"paired", "independent", "across"};
    double schema = json_get_number(result, "schema");

    if (schema > RESULT_SCHEMA) {
        error_set(err, "it has schema %g, and this version reads schema %d", schema, RESULT_SCHEMA);
        return error_hint(err, "use the version of profduel that wrote it, or a newer one");
    }
    if (schema != RESULT_SCHEMA) {
        error_set(err, "it has no 'schema': %d", RESULT_SCHEMA);
        return error_hint(err, "'check --out DIR' and '--format json' write results");
    }
    if (check_choice(result, "verdict", verdicts, err) < 0 ||
        check_choice(result, "design", designs, err) < 0)
        return -1;
    return check_findings(json_object_get(result, "findings"), err);
}

int result_load(json_t **result, const char *path, struct error *err)
{
    AUTO_FREE char *file = folder_exists(path) ? path_join(path, RESULT_FILE_NAME) : xstrdup(path);
    json_t *document = NULL;

    if (json_read_file(file, &document, err) < 0)
        return -1;
    if (result_validate(document, err) < 0) {
        json_decref(document);
        return error_wrap(err, "'%s' is not a result that can be read", file);
    }
    *result = document;
    return 0;
}
