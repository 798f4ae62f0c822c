#include "gate/config/yaml_keys.h"

#include <string.h>
#include <yaml.h>

#include "util/text.h"

enum { MOST_SECTIONS = 64, DEEPEST_NESTING = 32 };

struct reader {
    yaml_document_t document;
    struct arena *arena;
};

static int read_mapping(struct reader *reader, const yaml_node_t *node, const struct option *table,
                        void *values, json_t *written, struct error *err);

static size_t line_of(const yaml_node_t *node)
{
    return node->start_mark.line + 1;
}

static const yaml_node_t *node_at(struct reader *reader, int index)
{
    return yaml_document_get_node(&reader->document, index);
}

static bool is_null(const yaml_node_t *node)
{
    if (node->type != YAML_SCALAR_NODE || node->data.scalar.style != YAML_PLAIN_SCALAR_STYLE)
        return false;

    const char *text = (const char *)node->data.scalar.value;

    return !*text || text_equal(text, "~") || text_equal(text, "null");
}

static int read_scalar(struct reader *reader, const yaml_node_t *node, const char **text,
                       struct error *err)
{
    if (node->type != YAML_SCALAR_NODE) {
        error_set(err, "expected one value, not a %s",
                  node->type == YAML_MAPPING_NODE ? "mapping" : "list");
        return error_hint(err, "put text in quotes if it holds ': ' or starts with '[' or '{'");
    }
    *text = arena_strdup(reader->arena, (const char *)node->data.scalar.value);
    return 0;
}

static int read_single(struct reader *reader, const yaml_node_t *node, const struct option *row,
                       void *field, json_t *written, struct error *err)
{
    const char *text = NULL;

    if (read_scalar(reader, node, &text, err) < 0)
        return -1;
    json_array_append_new(written, json_from_text(text));
    return option_store(row, field, text, err);
}

static int read_pairs(struct reader *reader, const yaml_node_t *node, const struct option *row,
                      void *field, json_t *written, struct error *err)
{
    if (node->type != YAML_MAPPING_NODE)
        return error_set(err, "expected indented lines of the form 'name: value'");
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         pair < node->data.mapping.pairs.top; pair++) {
        const char *name = NULL;
        const char *text = NULL;

        if (read_scalar(reader, node_at(reader, pair->key), &name, err) < 0 ||
            read_scalar(reader, node_at(reader, pair->value), &text, err) < 0)
            return -1;
        json_array_append_new(written, json_from_text(name));
        json_array_append_new(written, json_from_text(text));
        if (option_store_pair(row, field, name, text, err) < 0)
            return error_wrap(err, "'%s'", name);
    }
    return 0;
}

static int read_value(struct reader *reader, const yaml_node_t *node, const struct option *row,
                      void *field, json_t *written, struct error *err)
{
    if (row->type == OPTION_MAP)
        return read_pairs(reader, node, row, field, written, err);
    if (row->type == OPTION_LIST)
        strlist_release(field);
    if (row->type != OPTION_LIST || node->type != YAML_SEQUENCE_NODE)
        return read_single(reader, node, row, field, written, err);
    for (const yaml_node_item_t *item = node->data.sequence.items.start;
         item < node->data.sequence.items.top; item++)
        if (read_single(reader, node_at(reader, *item), row, field, written, err) < 0)
            return -1;
    return 0;
}

static int read_sections(struct reader *reader, const yaml_node_t *node, const struct option *row,
                         void *field, json_t *written, struct error *err)
{
    if (node->type != YAML_MAPPING_NODE)
        return error_set(err, "line %zu: '%s' takes names, each with its keys indented under it",
                         line_of(node), row->name);
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         pair < node->data.mapping.pairs.top; pair++) {
        const yaml_node_t *key = node_at(reader, pair->key);
        const char *name = NULL;

        if (read_scalar(reader, key, &name, err) < 0 || (row->check && row->check(name, err) < 0))
            return error_wrap(err, "line %zu", line_of(key));
        if (json_object_get(written, name))
            return error_set(err, "line %zu: the name '%s' is given twice", line_of(key), name);
        if (json_object_size(written) >= MOST_SECTIONS)
            return error_set(err, "line %zu: '%s' takes at most %d names", line_of(key), row->name,
                             MOST_SECTIONS);
        if (read_mapping(reader, node_at(reader, pair->value), row->children,
                         option_add_section(row, field, name), json_ensure_object(written, name),
                         err) < 0)
            return -1;
    }
    return 0;
}

static int read_key(struct reader *reader, const yaml_node_pair_t *pair, const struct option *table,
                    void *values, json_t *written, struct error *err)
{
    const yaml_node_t *key = node_at(reader, pair->key);
    const yaml_node_t *value = node_at(reader, pair->value);
    const char *name = NULL;
    void *field = NULL;

    if (read_scalar(reader, key, &name, err) < 0)
        return error_wrap(err, "line %zu", line_of(key));

    const struct option *row = options_find(table, values, name, &field);

    if (!row) {
        error_set(err, "line %zu: unknown key '%s'", line_of(key), name);
        return error_hint(err, "the nearest known key is '%s'", options_nearest(table, name));
    }
    if (json_object_get(written, name))
        return error_set(err, "line %zu: the key '%s' is given twice", line_of(key), name);
    if (is_null(value))
        return 0;
    if (row->type == OPTION_SECTIONS)
        return read_sections(reader, value, row, field, json_ensure_object(written, name), err);
    if (row->type == OPTION_SECTION)
        return read_mapping(reader, value, row->children, field, json_ensure_object(written, name),
                            err);
    if (read_value(reader, value, row, field, json_ensure_array(written, name), err) < 0)
        return error_wrap(err, "line %zu: '%s'", line_of(key), name);
    return 0;
}

static int read_mapping(struct reader *reader, const yaml_node_t *node, const struct option *table,
                        void *values, json_t *written, struct error *err)
{
    if (node->type != YAML_MAPPING_NODE)
        return error_set(err, "line %zu: expected lines of the form 'key: value'", line_of(node));
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         pair < node->data.mapping.pairs.top; pair++)
        if (read_key(reader, pair, table, values, written, err) < 0)
            return -1;
    return 0;
}

static int load_document(yaml_parser_t *parser, yaml_document_t *document, struct error *err)
{
    if (yaml_parser_load(parser, document))
        return 0;
    if (parser->error == YAML_READER_ERROR) {
        error_set(err, "byte %zu: %s", parser->problem_offset, parser->problem);
        return error_hint(err, "save the file as UTF-8");
    }
    error_set(err, "line %zu: not valid YAML: %s", parser->problem_mark.line + 1,
              parser->problem ? parser->problem : "no detail");
    return error_hint(err, "indent with spaces, not tabs, and put text in quotes if it holds ': ' "
                           "or starts with '*', '@' or '%%'");
}

static int refuse_second_document(yaml_parser_t *parser, struct error *err)
{
    yaml_document_t document;

    if (load_document(parser, &document, err) < 0)
        return -1;

    const yaml_node_t *root = yaml_document_get_root_node(&document);
    int status =
        root && !is_null(root)
            ? error_set(err,
                        "line %zu: a second YAML document; give each service a file of its own",
                        line_of(root))
            : 0;

    yaml_document_delete(&document);
    return status;
}

/* libyaml's time grows with the square of the depth. Other faults are left to the real parse. */
static int refuse_deep_nesting(const void *text, size_t size, struct error *err)
{
    yaml_parser_t parser;
    yaml_event_t event;
    int depth = 0;
    int status = 0;

    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, text, size);
    while (status == 0 && yaml_parser_parse(&parser, &event) && event.type != YAML_NO_EVENT) {
        depth += event.type == YAML_SEQUENCE_START_EVENT || event.type == YAML_MAPPING_START_EVENT;
        depth -= event.type == YAML_SEQUENCE_END_EVENT || event.type == YAML_MAPPING_END_EVENT;
        if (depth > DEEPEST_NESTING) {
            error_set(err, "line %zu: lists and mappings are nested more than %d deep",
                      event.start_mark.line + 1, DEEPEST_NESTING);
            status = error_hint(err, "put text in quotes if it starts with '[' or '{'");
        }
        yaml_event_delete(&event);
    }
    yaml_parser_delete(&parser);
    return status;
}

int yaml_keys_read(const void *text, size_t size, const struct option *table, void *values,
                   struct arena *arena, json_t *written, struct error *err)
{
    struct reader reader = {.arena = arena};
    yaml_parser_t parser;

    if (refuse_deep_nesting(text, size, err) < 0)
        return -1;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, text, size);

    int status = load_document(&parser, &reader.document, err);

    if (status == 0) {
        const yaml_node_t *root = yaml_document_get_root_node(&reader.document);

        if (root && !is_null(root))
            status = read_mapping(&reader, root, table, values, written, err);
        yaml_document_delete(&reader.document);
    }
    if (status == 0)
        status = refuse_second_document(&parser, err);
    yaml_parser_delete(&parser);
    return status;
}
