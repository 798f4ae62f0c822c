#include "profile/format/firefox_frame.h"

#include <stdlib.h>
#include <string.h>

#include "util/text.h"

const json_t *firefox_table(const struct firefox_thread *thread, const char *name)
{
    const json_t *own = json_object_get(thread->json, name);

    return own ? own : json_object_get(json_object_get(thread->root, "shared"), name);
}

static size_t to_index(const json_t *value)
{
    double number = json_number_value(value);

    return json_is_number(value) && number >= 0 && number <= UINT32_MAX ? (size_t)number
                                                                        : FIREFOX_NO_ROW;
}

const json_t *firefox_cell(const json_t *table, const char *column, size_t row)
{
    const json_t *schema = json_object_get(table, "schema");

    if (!schema)
        return json_array_get(json_object_get(table, column), row);
    return json_array_get(json_array_get(json_object_get(table, "data"), row),
                          to_index(json_object_get(schema, column)));
}

size_t firefox_index(const json_t *table, const char *column, size_t row)
{
    return to_index(firefox_cell(table, column, row));
}

size_t firefox_length(const json_t *table, const char *column)
{
    return json_array_size(
        json_object_get(table, json_object_get(table, "schema") ? "data" : column));
}

static const char *text_cell(const struct firefox_thread *thread, const json_t *table,
                             const char *column, size_t row)
{
    const json_t *strings = firefox_table(thread, "stringArray");

    return json_string_value(
        json_array_get(strings ? strings : firefox_table(thread, "stringTable"),
                       firefox_index(table, column, row)));
}

/* Gecko writes "name (URL:LINE:COLUMN)" for a script, and "name (in LIBRARY) + 12" otherwise. */
static void split_location(struct profile_function *function, char *location)
{
    char *open = NULL;

    for (char *at = location; (at = strstr(at, " (")); at++)
        open = at;

    char *close = open ? strrchr(open, ')') : NULL;

    function->name = location;
    if (!close || (!text_starts_with(open, " (in ") && !text_matches("*:*)*", open)))
        return;
    *open = *close = '\0';
    function->module = text_after(open + 1, "(in ");
    if (function->module)
        return;
    function->file = open + strlen(" (");
    /* Newer versions follow the position with "[SOURCE]". */
    for (int numbers = 0; numbers < 2; numbers++) {
        char *colon = strrchr(open + 1, ':');
        size_t digits = colon ? strspn(colon + 1, "0123456789") : 0;

        if (digits == 0 || (colon[1 + digits] && colon[1 + digits] != '['))
            break;
        function->start_line = (uint32_t)MIN_OF(strtoul(colon + 1, NULL, 10), INT32_MAX);
        *colon = '\0';
    }
}

static const char *library_of(const struct firefox_thread *thread, size_t frame_row,
                              size_t function_row)
{
    const json_t *own_list = json_object_get(thread->json, "libs");
    size_t resource = firefox_index(firefox_table(thread, "funcTable"), "resource", function_row);
    size_t number = firefox_index(firefox_table(thread, "frameTable"), "lib", frame_row);

    if (number == FIREFOX_NO_ROW)
        number = firefox_index(firefox_table(thread, "resourceTable"), "lib", resource);

    const json_t *library =
        json_array_get(own_list ? own_list : json_object_get(thread->root, "libs"), number);
    const char *path = json_get_text(library, "path");

    return path && *path ? path : json_get_text(library, "name");
}

static struct profile_function processed_function(const struct firefox_thread *thread,
                                                  size_t frame_row)
{
    const json_t *functions = firefox_table(thread, "funcTable");
    size_t row = firefox_index(firefox_table(thread, "frameTable"), "func", frame_row);
    const char *file = text_cell(thread, functions, "fileName", row);

    if (!file)
        file = text_cell(thread, firefox_table(thread, "sources"), "filename",
                         firefox_index(functions, "source", row));
    return (struct profile_function){
        .name = text_cell(thread, functions, "name", row),
        .file = file,
        .module = library_of(thread, frame_row, row),
        .start_line = json_input_line(firefox_cell(functions, "lineNumber", row), 0),
    };
}

int firefox_read_frame(struct profile *profile, const struct firefox_thread *thread, size_t row,
                       uint32_t *frame, struct error *err)
{
    const json_t *frames = firefox_table(thread, "frameTable");
    const char *written = text_cell(thread, frames, "location", row);
    AUTO_FREE char *location = written ? xstrdup(written) : NULL;
    struct profile_function function = {0};

    if (location)
        split_location(&function, location);
    else
        function = processed_function(thread, row);
    if (!function.name)
        return error_set(err, "it refers to a frame or a name that the file does not have");
    *frame = profile_add_frame(
        profile, (struct profile_frame){
                     .function = profile_add_function(profile, &function),
                     .line = json_input_line(firefox_cell(frames, "line", row), 0),
                     .is_inlined = json_number_value(firefox_cell(frames, "inlineDepth", row)) > 0,
                 });
    return reader_check_size(profile, 0, err);
}
