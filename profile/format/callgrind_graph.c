#include "profile/format/callgrind_graph.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "util/text.h"

enum name_kind { NAME_OBJECT, NAME_FILE, NAME_FUNCTION, NAME_KINDS };
enum name_slot {
    OBJECT,
    FILE_OF_FUNCTION,
    FILE_OF_LINES,
    FUNCTION,
    CALLED_OBJECT,
    CALLED_FILE,
    CALLED_FUNCTION,
    JUMP_TARGET,
    SLOT_COUNT
};
enum { MOST_SUBPOSITIONS = 3 };

static const struct name_key {
    const char *key;
    enum name_kind kind;
    enum name_slot slot;
} name_keys[] = {
    {"fn=", NAME_FUNCTION, FUNCTION},     {"cfn=", NAME_FUNCTION, CALLED_FUNCTION},
    {"fl=", NAME_FILE, FILE_OF_FUNCTION}, {"fi=", NAME_FILE, FILE_OF_LINES},
    {"fe=", NAME_FILE, FILE_OF_LINES},    {"cfi=", NAME_FILE, CALLED_FILE},
    {"cfl=", NAME_FILE, CALLED_FILE},     {"ob=", NAME_OBJECT, OBJECT},
    {"cob=", NAME_OBJECT, CALLED_OBJECT}, {"jfi=", NAME_FILE, JUMP_TARGET},
    {"jfn=", NAME_FUNCTION, JUMP_TARGET},
};

struct parser {
    struct callgrind_graph *graph;
    struct intern_table ids; /* pairs of a kind and the number that abbreviates a name */
    const char **by_id;
    size_t id_capacity;
    const char *names[SLOT_COUNT];
    uint32_t function; /* INTERN_ABSENT before the first */
    size_t subposition_count;
    int address_column, line_column; /* -1 if there is none */
    uint64_t subpositions[MOST_SUBPOSITIONS];
    bool awaits_call_cost;
    bool is_from_valgrind;
    bool has_totals;
};

const struct callgrind_function *callgrind_function(const struct callgrind_graph *graph,
                                                    uint32_t number)
{
    return (const void *)graph->functions.keys[number].bytes;
}

const struct callgrind_position *callgrind_position(const struct callgrind_graph *graph,
                                                    uint32_t number)
{
    return (const void *)graph->positions.keys[number].bytes;
}

const struct callgrind_call *callgrind_call(const struct callgrind_graph *graph, uint32_t number)
{
    return (const void *)graph->calls.keys[number].bytes;
}

static const char *keep_text(struct callgrind_graph *graph, const char *text)
{
    uint32_t number = intern_add_text(&graph->texts, text_equal(text, "???") ? "" : text);

    return graph->texts.keys[number].bytes;
}

static uint32_t add_function(struct callgrind_graph *graph, struct callgrind_function function)
{
    return intern_add(&graph->functions, &function, sizeof(function));
}

/* "(12) name" defines an abbreviation, and "(12)" uses it. */
static int resolve_name(struct parser *parser, enum name_kind kind, char *text, const char **name,
                        struct error *err)
{
    char *end = text;
    const uint64_t id[] = {
        kind, text[0] == '(' && isdigit((unsigned char)text[1]) ? strtoull(text + 1, &end, 10) : 0};

    if (end == text || *end != ')') {
        *name = keep_text(parser->graph, text);
        return 0;
    }

    uint32_t number = intern_find(&parser->ids, id, sizeof(id));

    if (end[1]) {
        number = intern_add(&parser->ids, id, sizeof(id));
        parser->by_id =
            array_reserve(parser->by_id, &parser->id_capacity, number + 1, sizeof(*parser->by_id));
        parser->by_id[number] = keep_text(parser->graph, text_trim(end + 1));
    }
    if (number == INTERN_ABSENT)
        return error_set(err, "the name %s was never defined", text);
    *name = parser->by_id[number];
    return 0;
}

static int take_name(struct parser *parser, const struct name_key *key, char *text,
                     struct error *err)
{
    const char **names = parser->names;

    if (resolve_name(parser, key->kind, text_trim(text), &names[key->slot], err) < 0)
        return -1;
    if (key->slot == FILE_OF_FUNCTION || key->slot == FUNCTION)
        names[FILE_OF_LINES] = names[FILE_OF_FUNCTION];
    if (key->slot == FUNCTION)
        parser->function = add_function(
            parser->graph,
            (struct callgrind_function){names[OBJECT], names[FILE_OF_LINES], names[FUNCTION]});
    return 0;
}

static bool take_number(char **at, uint64_t *number)
{
    if (!isdigit((unsigned char)**at))
        return false;
    errno = 0;
    *number = strtoull(*at, at, text_starts_with(*at, "0x") ? 16 : 10);
    return errno == 0;
}

/* "*" repeats the last line's, and "+3" and "-3" count from it. */
static bool take_subposition(char **at, uint64_t *subposition)
{
    uint64_t number = 0;

    *at += strspn(*at, " \t");

    char sign = **at;

    *at += sign == '*' || sign == '+' || sign == '-';
    if (sign == '*')
        return true;
    if (!take_number(at, &number))
        return false;
    *subposition = sign == '+'   ? *subposition + number
                   : sign == '-' ? *subposition - number
                                 : number;
    return true;
}

static uint32_t add_position(struct parser *parser)
{
    struct callgrind_graph *graph = parser->graph;
    size_t known = graph->positions.count;
    size_t events = graph->events.count;
    struct callgrind_position position = {parser->function};

    if (parser->address_column >= 0)
        position.address = parser->subpositions[parser->address_column];
    if (parser->line_column >= 0 &&
        parser->names[FILE_OF_LINES] == callgrind_function(graph, parser->function)->file)
        position.line = (uint32_t)parser->subpositions[parser->line_column];

    uint32_t number = intern_add(&graph->positions, &position, sizeof(position));

    if (number == known) {
        graph->costs = array_reserve(graph->costs, &graph->cost_capacity, (known + 1) * events,
                                     sizeof(*graph->costs));
        memset(&graph->costs[known * events], 0, events * sizeof(*graph->costs));
    }
    return number;
}

static void add_call(struct parser *parser, uint32_t position, double cost)
{
    struct callgrind_graph *graph = parser->graph;
    const char **names = parser->names;
    struct callgrind_function callee = {
        names[CALLED_OBJECT] ? names[CALLED_OBJECT] : names[OBJECT],
        names[CALLED_FILE] ? names[CALLED_FILE] : names[FILE_OF_LINES], names[CALLED_FUNCTION]};
    struct callgrind_call call = {position, add_function(graph, callee)};
    size_t known = graph->calls.count;
    uint32_t number = intern_add(&graph->calls, &call, sizeof(call));

    if (number == known)
        *ARRAY_PUSH(graph->call_costs, known, graph->call_capacity) = 0;
    graph->call_costs[number] += cost;
    names[CALLED_OBJECT] = names[CALLED_FILE] = NULL;
    parser->awaits_call_cost = false;
}

static int take_costs(struct parser *parser, char *at, struct error *err)
{
    struct callgrind_graph *graph = parser->graph;
    double costs[READER_MAX_TYPES] = {0};
    uint64_t cost = 0;

    if (parser->function == INTERN_ABSENT)
        return error_set(err, "a cost comes before any 'fn='");
    for (size_t i = 0; i < parser->subposition_count; i++)
        if (!take_subposition(&at, &parser->subpositions[i]))
            return error_set(err, "a position is missing or no number");
    for (size_t i = 0; *(at += strspn(at, " \t")); i++) {
        if (i == graph->events.count || !take_number(&at, &cost))
            return error_set(err, "expected at most %zu counts after the position",
                             graph->events.count);
        costs[i] = (double)cost;
    }

    uint32_t position = add_position(parser);

    parser->has_totals = false;
    if (parser->awaits_call_cost)
        add_call(parser, position, costs[0]);
    else
        for (size_t i = 0; i < graph->events.count; i++)
            graph->costs[position * graph->events.count + i] += costs[i];
    return 0;
}

static void split_words(char *text, struct strlist *words)
{
    for (const char *word; (word = strsep(&text, " \t"));)
        if (*word && words->count <= READER_MAX_TYPES)
            strlist_add(words, word);
}

static int take_events(struct parser *parser, char *text, struct error *err)
{
    struct strlist *known = &parser->graph->events;
    AUTO_STRLIST events = {0};

    split_words(text, &events);
    if (!events.count || events.count > READER_MAX_TYPES)
        return error_set(err, "expected 1 to %d events", READER_MAX_TYPES);
    if (!known->count)
        strlist_add_all(known, &events);
    for (size_t i = 0; i < known->count; i++)
        if (events.count != known->count || !text_equal(known->items[i], events.items[i]))
            return error_set(err, "this part counts other events than the first");
    return 0;
}

static int take_position_kinds(struct parser *parser, char *text, struct error *err)
{
    AUTO_STRLIST kinds = {0};

    split_words(text, &kinds);
    if (!kinds.count || kinds.count > MOST_SUBPOSITIONS)
        return error_set(err, "expected 'instr', 'bb' or 'line' as positions");
    parser->subposition_count = kinds.count;
    parser->address_column = parser->line_column = -1;
    for (int i = 0; i < (int)kinds.count; i++) {
        if (text_equal(kinds.items[i], "instr"))
            parser->address_column = i;
        if (text_equal(kinds.items[i], "line"))
            parser->line_column = i;
    }
    return 0;
}

static int take_header(struct parser *parser, const char *key, char *value, struct error *err)
{
    if (text_equal(key, "events"))
        return take_events(parser, value, err);
    if (text_equal(key, "positions"))
        return take_position_kinds(parser, value, err);
    if (text_equal(key, "pid"))
        parser->graph->pid = strtol(value, NULL, 10);
    if (text_equal(key, "cmd") && !parser->graph->command)
        parser->graph->command = xstrdup(value);
    parser->is_from_valgrind |= text_equal(key, "creator") && text_starts_with(value, "callgrind-");
    parser->has_totals |= text_equal(key, "totals");
    return 0;
}

static int take_body_line(struct parser *parser, char *line, struct error *err)
{
    if (isdigit((unsigned char)*line) || strchr("+-*", *line))
        return take_costs(parser, line, err);
    for (const struct name_key *key = name_keys; key < name_keys + ARRAY_LEN(name_keys); key++)
        if (text_starts_with(line, key->key))
            return take_name(parser, key, line + strlen(key->key), err);
    if (text_starts_with(line, "calls=")) {
        parser->awaits_call_cost = true;
        return parser->names[CALLED_FUNCTION] ? 0
                                              : error_set(err, "a call comes before any 'cfn='");
    }
    if (text_starts_with(line, "jump=") || text_starts_with(line, "jcnd="))
        return 0;
    return error_set(err, "it is neither a name, a call nor a cost");
}

static size_t graph_size(const struct parser *parser)
{
    const struct callgrind_graph *graph = parser->graph;

    return profile_table_size(&graph->texts) + profile_table_size(&graph->functions) +
           profile_table_size(&graph->positions) + profile_table_size(&graph->calls) +
           profile_table_size(&parser->ids) + graph->cost_capacity * sizeof(*graph->costs);
}

static int take_line(void *state, char *line, struct error *err)
{
    struct parser *parser = state;
    size_t key_length = strspn(line, "abcdefghijklmnopqrstuvwxyz");

    if (!*line || *line == '#')
        return 0;
    if (key_length && line[key_length] == ':') {
        line[key_length] = '\0';
        return take_header(parser, line, text_trim(line + key_length + 1), err);
    }
    /* Valgrind writes a command of several lines into the header as it is. */
    if (!parser->graph->events.count)
        return 0;
    if (graph_size(parser) > READER_MAX_MODEL_BYTES) {
        error_set(err, "its graph takes more than %zu MiB", READER_MAX_MODEL_BYTES >> 20);
        return error_hint(err, "record a shorter run, or with fewer --separate-callers");
    }
    return take_body_line(parser, line, err);
}

int callgrind_graph_read(struct callgrind_graph *graph, struct input *input, struct error *err)
{
    const char *none = keep_text(graph, "");
    struct parser parser = {
        .graph = graph,
        .names = {[OBJECT] = none, [FILE_OF_FUNCTION] = none, [FILE_OF_LINES] = none},
        .function = INTERN_ABSENT,
        .subposition_count = 1,
        .address_column = -1,
    };
    int status = reader_each_line(input, take_line, &parser, err);

    intern_release(&parser.ids);
    free(parser.by_id);
    if (status < 0)
        return -1;
    if (!graph->events.count)
        error_set(err, "it has no 'events:' line");
    else if (parser.awaits_call_cost)
        error_set(err, "it ends in the middle of a call");
    else if (parser.is_from_valgrind && !parser.has_totals)
        error_set(err, "it ends before its 'totals:' line");
    else
        return 0;
    return reader_hint_cut(err);
}

void callgrind_graph_release(struct callgrind_graph *graph)
{
    strlist_release(&graph->events);
    free(graph->command);
    intern_release(&graph->texts);
    intern_release(&graph->functions);
    intern_release(&graph->positions);
    intern_release(&graph->calls);
    free(graph->costs);
    free(graph->call_costs);
    *graph = (struct callgrind_graph){0};
}
