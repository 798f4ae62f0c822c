#include "profile/format/samply_symbols.h"

#include <stdlib.h>
#include <string.h>

#include "profile/format/json_input.h"
#include "util/file.h"
#include "util/text.h"

static const json_t *element_at(const json_t *list, const json_t *position)
{
    double number = json_number_value(position);

    return json_is_number(position) && number >= 0 && number <= UINT32_MAX
               ? json_array_get(list, (size_t)number)
               : NULL;
}

/* `known_addresses` has pairs of an address and a symbol's number, sorted by address. */
static const json_t *find_symbol(const json_t *library, double address)
{
    const json_t *known = json_object_get(library, "known_addresses");

    for (size_t low = 0, high = json_array_size(known); low < high;) {
        size_t middle = low + (high - low) / 2;
        const json_t *pair = json_array_get(known, middle);
        double found = json_number_value(json_array_get(pair, 0));

        if (found == address)
            return element_at(json_object_get(library, "symbol_table"), json_array_get(pair, 1));
        if (found < address)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

static void name_functions(struct profile *profile, const json_t *root)
{
    json_t *libraries = json_object();
    json_t *library = NULL;
    size_t index = 0;

    json_array_foreach (json_object_get(root, "data"), index, library)
        if (json_get_text(library, "debug_name"))
            json_object_set(libraries, json_get_text(library, "debug_name"), library);
    for (size_t f = 0; f < profile->function_count; f++) {
        struct profile_function *function = &profile->functions[f];

        if (!text_starts_with(function->name, "0x"))
            continue;

        const json_t *symbol = find_symbol(json_object_get(libraries, path_name(function->module)),
                                           (double)strtoull(function->name, NULL, 16));
        const char *name = json_string_value(
            element_at(json_object_get(root, "string_table"), json_object_get(symbol, "symbol")));

        if (name)
            function->name = profile_text(profile, name);
    }
    json_decref(libraries);
}

static int read_root(struct stack_builder *stack, const json_t *root, struct error *err)
{
    if (!json_is_array(json_object_get(root, "data")))
        return error_set(err, "it has no list called 'data'");
    name_functions(stack->profile, root);
    return 0;
}

int samply_symbols_apply(struct profile *profile, const char *profile_path, struct error *err)
{
    if (!strlist_has(&profile->warnings, SAMPLY_NO_NAMES_WARNING))
        return 0;

    const char *dot = strrchr(path_name(profile_path), '.');
    size_t stem = dot ? (size_t)(dot - profile_path) : strlen(profile_path);
    AUTO_FREE char *path = xasprintf("%.*s.syms.json", (int)stem, profile_path);
    AUTO_BUFFER text = {0};

    if (!file_exists(path))
        return 0;
    if (input_read_file(path, READER_MAX_WHOLE_BYTES, &text, err) < 0)
        return -1;
    if (json_input_read(profile, buffer_text(&text), text.length, read_root, err) < 0)
        return error_wrap(err, "its symbols in '%s'", path);
    /* The reader gives no other warning. */
    strlist_release(&profile->warnings);
    profile->warnings = (struct strlist){0};
    return 0;
}
