#include "profile/format/json_input.h"

#include <string.h>

#include "util/units.h"

#define MAX_TREE_BYTES ((size_t)400 << 20)

/* About what jansson allocates for the value that each of these characters announces. */
static const unsigned short tree_bytes[256] = {
    ['{'] = 240, ['['] = 128, [':'] = 96, [','] = 48, ['"'] = 16};

bool json_input_has_key(const char *start, const char *const *keys)
{
    if (start[strspn(start, " \t\r\n")] != '{')
        return false;
    for (; *keys; keys++) {
        AUTO_FREE char *quoted = xasprintf("\"%s\"", *keys);

        if (strstr(start, quoted))
            return true;
    }
    return false;
}

static int check_tree_size(const char *data, size_t size, struct error *err)
{
    size_t estimate = size;

    for (size_t i = 0; i < size && estimate <= MAX_TREE_BYTES; i++)
        estimate += tree_bytes[(unsigned char)data[i]];
    if (estimate <= MAX_TREE_BYTES)
        return 0;
    error_set(err, "its values need more than the limit of %s", units_size(MAX_TREE_BYTES).text);
    return error_hint(err, "record shorter windows, and put their files in one folder");
}

int json_input_read(struct profile *profile, const char *data, size_t size,
                    int (*read)(struct stack_builder *stack, const json_t *root, struct error *err),
                    struct error *err)
{
    struct stack_builder stack = {.profile = profile};
    json_error_t fault;

    if (check_tree_size(data, size, err) < 0)
        return -1;

    json_t *root = json_loadb(data, size, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, &fault);

    if (!root) {
        error_set(err, "line %d, byte %d: %s", fault.line, fault.position, fault.text);
        return reader_hint_cut(err);
    }

    int status = read(&stack, root, err);

    stack_builder_release(&stack);
    json_decref(root);
    return status;
}

uint32_t json_input_line(const json_t *value, int offset)
{
    double line = json_number_value(value) + offset;

    return json_is_number(value) && line > 0 && line <= INT32_MAX ? (uint32_t)line : 0;
}
