#include "util/json.h"

#include <math.h>
#include <string.h>

#include "util/file.h"
#include "util/input.h"
#include "util/text.h"

#define LARGEST_DOCUMENT ((size_t)64 << 20)

json_t *json_from_text(const char *text)
{
    AUTO_BUFFER valid = {0};

    if (!text)
        return json_null();
    text_add_utf8(&valid, text, strlen(text));
    return json_stringn_nocheck(buffer_text(&valid), valid.length);
}

json_t *json_from_number(double number)
{
    if (!isfinite(number))
        return json_null();
    if (number == floor(number) && fabs(number) < 0x1p63)
        return json_integer((json_int_t)number);
    return json_real(number);
}

json_t *json_from_strlist(const struct strlist *list)
{
    json_t *array = json_array();

    for (size_t i = 0; i < list->count; i++)
        json_array_append_new(array, json_from_text(list->items[i]));
    return array;
}

void json_put_text(json_t *object, const char *key, const char *text)
{
    json_object_set_new(object, key, json_from_text(text));
}

void json_put_number(json_t *object, const char *key, double number)
{
    json_object_set_new(object, key, json_from_number(number));
}

void json_put_flag(json_t *object, const char *key, bool flag)
{
    json_object_set_new(object, key, json_boolean(flag));
}

json_t *json_ensure_object(json_t *object, const char *key)
{
    if (!json_is_object(json_object_get(object, key)))
        json_object_set_new(object, key, json_object());
    return json_object_get(object, key);
}

json_t *json_ensure_array(json_t *object, const char *key)
{
    if (!json_is_array(json_object_get(object, key)))
        json_object_set_new(object, key, json_array());
    return json_object_get(object, key);
}

const char *json_get_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

double json_get_number(const json_t *object, const char *key)
{
    const json_t *member = json_object_get(object, key);

    return json_is_number(member) ? json_number_value(member) : (double)NAN;
}

bool json_get_flag(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

void json_get_strlist(const json_t *object, const char *key, struct strlist *list)
{
    const json_t *array = json_object_get(object, key);

    for (size_t i = 0; i < json_array_size(array); i++)
        if (json_is_string(json_array_get(array, i)))
            strlist_add(list, json_string_value(json_array_get(array, i)));
}

static int add_chunk(const char *chunk, size_t size, void *out)
{
    buffer_add(out, chunk, size);
    return 0;
}

void json_add_document(struct buffer *out, const json_t *value)
{
    json_dump_callback(value, add_chunk, out,
                       JSON_INDENT(1) | JSON_REAL_PRECISION(12) | JSON_ENCODE_ANY);
    buffer_add_char(out, '\n');
}

int json_write_file(const char *path, const json_t *value, struct error *err)
{
    AUTO_BUFFER text = {0};

    json_add_document(&text, value);
    return file_write(path, text.data, text.length, err);
}

int json_read_file(const char *path, json_t **value, struct error *err)
{
    AUTO_BUFFER text = {0};
    json_error_t problem;

    if (input_read_file(path, LARGEST_DOCUMENT, &text, err) < 0)
        return -1;

    json_t *parsed = json_loadb(buffer_text(&text), text.length, 0, &problem);

    if (!parsed)
        return error_set(err, "'%s' is not valid JSON: line %d: %s", path, problem.line,
                         problem.text);
    *value = parsed;
    return 0;
}
