#include "gate/analysis/machine_code.h"

#include "util/file.h"
#include "util/text.h"

const char *const machine_code_side_keys[SIDE_COUNT] = {"base", "candidate"};

_Static_assert(CODE_UNKNOWN < CODE_SAME && CODE_SAME < CODE_MOVED && CODE_MOVED < CODE_DIFFERS,
               "the greatest change of several symbols is their function's");

/* How near the closest of the other side's symbols comes to this one. */
static enum code_change find_closest(const json_t *symbol, const json_t *others)
{
    const char *digest = json_get_text(symbol, "digest");
    enum code_change closest = CODE_DIFFERS;

    for (size_t i = 0; digest && closest != CODE_SAME && i < json_array_size(others); i++) {
        const json_t *other = json_array_get(others, i);

        if (text_equal(digest, json_get_text(other, "digest")))
            closest = json_equal(symbol, other) ? CODE_SAME : CODE_MOVED;
    }
    return closest;
}

static enum code_change compare_sides(const json_t *function)
{
    enum code_change change = CODE_UNKNOWN;

    for (int side = 0; side < SIDE_COUNT; side++) {
        const json_t *symbols = json_object_get(function, machine_code_side_keys[side]);
        const json_t *others = json_object_get(function, machine_code_side_keys[!side]);

        for (size_t i = 0; i < json_array_size(symbols); i++) {
            enum code_change closest = find_closest(json_array_get(symbols, i), others);

            change = MAX_OF(change, closest);
        }
    }
    return change;
}

static enum code_change change_of(const json_t *changes, const char *name)
{
    return (enum code_change)json_integer_value(json_object_get(changes, name));
}

static void raise_change(json_t *changes, const char *name, enum code_change change)
{
    if (name && change > change_of(changes, name))
        json_object_set_new(changes, name, json_integer(change));
}

static void fill_facts(json_t *functions, const struct dataset *dataset,
                       struct function_facts *facts)
{
    json_t *changes = json_object();
    const char *name = NULL;
    json_t *function = NULL;

    json_object_foreach (functions, name, function) {
        const json_t *inlined = json_object_get(function, "inlined");
        enum code_change change = compare_sides(function);

        raise_change(changes, name, change);
        for (size_t i = 0; i < json_array_size(inlined); i++)
            raise_change(changes, json_string_value(json_array_get(inlined, i)), change);
    }
    for (size_t i = 0; i < dataset->function_count; i++)
        facts[i].code = change_of(changes, dataset->functions[i].name);
    json_decref(changes);
}

static int check_format(const json_t *document, const char *path, struct error *err)
{
    json_int_t format = json_integer_value(json_object_get(document, "profduel_machine_code"));

    if (format > MACHINE_CODE_FORMAT) {
        error_set(err, "'%s' is in format %lld, and this profduel reads up to %d", path,
                  (long long)format, MACHINE_CODE_FORMAT);
        return error_hint(err, "use the version that recorded it, or a later one");
    }
    if (format < 1 || !json_is_object(json_object_get(document, "functions"))) {
        error_set(err, "'%s' was not written by profduel check", path);
        return error_hint(err, "fetch the recording again, or delete that file");
    }
    return 0;
}

int machine_code_fill_facts(const char *folder, const struct dataset *dataset,
                            struct function_facts *facts, struct error *err)
{
    AUTO_FREE char *path = path_join(folder, MACHINE_CODE_FILE);
    json_t *document = NULL;

    if (!file_exists(path))
        return 0;
    if (json_read_file(path, &document, err) < 0)
        return error_hint(err, "fetch the recording again, or delete that file");

    int status = check_format(document, path, err);

    if (status == 0)
        fill_facts(json_object_get(document, "functions"), dataset, facts);
    json_decref(document);
    return status;
}
