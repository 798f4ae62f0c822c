/*
 * jemalloc's heap dumps, bare or with the symbol table that `jeprof --raw` puts in front. Each
 * stack is a line "@ 0x... 0x...", leaf first, and a line "t*: objects: bytes [objects: bytes]".
 */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "profile/format/reader.h"
#include "util/text.h"

#define HEADING "heap_v2/"
#define SYMBOLS_HEADING "--- symbol"
/* Given a file and not a URL, jeprof prints the symbols and gives up. */
#define HOW_TO_NAME "(jeprof --raw PROGRAM FILE; cat FILE) >NAMED_FILE"
#define MAPS_HEADING "MAPPED_LIBRARIES:"

enum { ADDRESS_DIGITS = 16, MAP_FIELDS_BEFORE_PATH = 5, MAX_MAPPINGS = 1 << 16 };

/* In the order of the "t*" line. */
static const struct profile_type columns[] = {
    {"inuse_objects", "count"},
    {"inuse_space", "bytes"},
    {"alloc_objects", "count"},
    {"alloc_space", "bytes"},
};

struct heap_mapping {
    uint64_t start;
    uint64_t end;
    const char *path;
};

struct jemalloc_parser {
    struct stack_builder stack;
    enum { IN_SYMBOLS, IN_STACKS, IN_MAPS } section;
    bool awaits_counts;
    bool has_maps;
    struct intern_table addresses;
    const char **symbols; /* by address number */
    size_t symbol_capacity;
    struct heap_mapping *mappings; /* by address, as the kernel lists them */
    size_t mapping_count;
    size_t mapping_capacity;
};

static void read_symbol(struct jemalloc_parser *parser, const char *line)
{
    char *end = NULL;
    uint64_t address = strtoull(line, &end, 16);

    if (!text_starts_with(line, "0x") || *end != ' ')
        return;

    uint32_t number = intern_add(&parser->addresses, &address, sizeof(address));

    parser->symbols = array_reserve(parser->symbols, &parser->symbol_capacity, (size_t)number + 1,
                                    sizeof(*parser->symbols));
    parser->symbols[number] = profile_text(parser->stack.profile, end + 1);
}

static void read_mapping(struct jemalloc_parser *parser, const char *line)
{
    char *end = NULL;
    struct heap_mapping mapping = {strtoull(line, &end, 16)};

    if (*end != '-' || parser->mapping_count == MAX_MAPPINGS)
        return;
    mapping.end = strtoull(end + 1, NULL, 16);
    for (int field = 0; field < MAP_FIELDS_BEFORE_PATH; field++) {
        line += strcspn(line, " ");
        line += strspn(line, " ");
    }
    mapping.path = profile_text(parser->stack.profile, line);
    if (*line)
        *ARRAY_PUSH(parser->mappings, parser->mapping_count, parser->mapping_capacity) = mapping;
}

/* The first pass: the stacks need the maps, which come after them. */
static int take_names(void *state, char *line, struct error *err)
{
    struct jemalloc_parser *parser = state;

    if (text_starts_with(line, HEADING))
        parser->section = IN_STACKS;
    else if (text_equal(line, MAPS_HEADING))
        parser->section = IN_MAPS;
    else if (parser->section == IN_SYMBOLS)
        read_symbol(parser, line);
    else if (parser->section == IN_MAPS)
        read_mapping(parser, line);
    parser->has_maps = parser->section == IN_MAPS;
    return reader_check_size(parser->stack.profile, profile_table_size(&parser->addresses), err);
}

static int compare_address(const void *key, const void *element)
{
    uint64_t address = *(const uint64_t *)key;
    const struct heap_mapping *mapping = element;

    return (address >= mapping->end) - (address < mapping->start);
}

static const char *module_at(const struct jemalloc_parser *parser, uint64_t address)
{
    const struct heap_mapping *mapping = NULL;

    if (parser->mapping_count > 0)
        mapping = bsearch(&address, parser->mappings, parser->mapping_count, sizeof(*mapping),
                          compare_address);
    return mapping ? mapping->path : "";
}

/* jeprof lists a caller under its return address minus one. */
static const char *symbol_at(const struct jemalloc_parser *parser, uint64_t address, bool is_leaf)
{
    uint64_t call = is_leaf ? address : address - 1;
    uint32_t number = intern_find(&parser->addresses, &call, sizeof(call));

    if (number == INTERN_ABSENT)
        number = intern_find(&parser->addresses, &address, sizeof(address));
    return number == INTERN_ABSENT ? NULL : parser->symbols[number];
}

/* Whether the "--" at `dashes` is that of C++'s "operator--". */
static bool is_decrement(const char *names, const char *dashes)
{
    size_t length = strlen("operator");
    size_t before = (size_t)(dashes - names);

    return before >= length && text_starts_with(dashes - length, "operator") &&
           (before == length || strchr(":- ", names[before - length - 1]));
}

/* "--" joins a function and those inlined into it, outermost first. */
static char *cut_innermost(char *names)
{
    for (size_t at = strlen(names); at > 2; at--) {
        char *dashes = names + at - 2;

        if (text_starts_with(dashes, "--") && names[at] && !is_decrement(names, dashes)) {
            *dashes = '\0';
            return names + at;
        }
    }
    return names;
}

static void cut_address(char *name)
{
    char *open = strrchr(name, '<');

    if (open && strspn(open + 1, "0123456789abcdef") == ADDRESS_DIGITS &&
        text_equal(open + 1 + ADDRESS_DIGITS, ">"))
        *open = '\0';
}

static int push_address(struct jemalloc_parser *parser, uint64_t address, struct error *err)
{
    struct profile *profile = parser->stack.profile;
    const char *symbol = symbol_at(parser, address, parser->stack.depth == 0);
    AUTO_FREE char *names = symbol ? xstrdup(symbol) : xasprintf("0x%" PRIx64, address);

    for (char *name = NULL; name != names;) {
        name = cut_innermost(names);
        cut_address(name);

        struct profile_function function = {.name = name, .module = module_at(parser, address)};
        struct profile_frame frame = {profile_add_function(profile, &function), 0, name != names};

        if (stack_builder_push(&parser->stack, profile_add_frame(profile, frame), err) < 0)
            return -1;
    }
    return 0;
}

static int read_stack(struct jemalloc_parser *parser, char *text, struct error *err)
{
    parser->stack.depth = 0;
    parser->awaits_counts = true;
    for (char *end = text; *text; text = end) {
        uint64_t address = strtoull(text, &end, 16);

        if (end == text)
            return error_set(err, "a stack holds something other than addresses");
        if (push_address(parser, address, err) < 0)
            return -1;
    }
    stack_builder_reverse(&parser->stack);
    return 0;
}

/* An object of `size` bytes is sampled with the chance 1 - exp(-size / period). */
static void add_scaled(double values[2], const double counted[2], double period)
{
    double scale = 1;

    if (period > 0 && counted[0] > 0 && counted[1] > 0)
        scale = -1 / expm1(-counted[1] / counted[0] / period);
    values[0] += counted[0] * scale;
    values[1] += counted[1] * scale;
}

static int read_counts(struct jemalloc_parser *parser, char *text, struct error *err)
{
    double period = (double)parser->stack.profile->period;
    double counted[ARRAY_LEN(columns)];
    double *values = NULL;
    bool is_whole = text_ends_with(text, "]");

    for (size_t i = 0; i < ARRAY_LEN(counted); i++) {
        char *start = text + strspn(text, ": [");

        counted[i] = (double)strtoull(start, &text, 10);
        is_whole &= text > start;
    }
    if (!is_whole) {
        error_set(err, "the counts do not read 't*: N: N [N: N]'");
        return reader_hint_cut(err);
    }
    parser->awaits_counts = false;
    if (stack_builder_values(&parser->stack, 0, &values, err) < 0)
        return -1;
    add_scaled(values, counted, period);
    add_scaled(values + 2, counted + 2, period);
    return 0;
}

static int take_stacks(void *state, char *line, struct error *err)
{
    struct jemalloc_parser *parser = state;
    char *text = text_trim(line);

    if (text_starts_with(text, HEADING)) {
        parser->section = IN_STACKS;
        parser->stack.profile->period = MAX_OF(strtoll(text + strlen(HEADING), NULL, 10), 0);
        return 0;
    }
    if (parser->section != IN_STACKS || !*text)
        return 0;
    if (parser->awaits_counts && text_starts_with(text, "t*:"))
        return read_counts(parser, text + strlen("t*:"), err);
    if (parser->awaits_counts)
        return error_set(err, "the stack before it has no 't*' line");
    if (text[0] == '@')
        return read_stack(parser, text + 1, err);
    if (text_equal(text, MAPS_HEADING))
        parser->section = IN_MAPS;
    else if (text[0] != 't' && !text_starts_with(text, "f:"))
        return error_set(err, "it is neither a stack nor a thread's counts");
    return 0;
}

static int run_pass(struct jemalloc_parser *parser, const char *data, size_t size,
                    int (*take)(void *state, char *line, struct error *err), struct error *err)
{
    struct input *input = NULL;

    parser->section = IN_SYMBOLS;
    if (input_open_memory(&input, data, size, err) < 0)
        return -1;

    int status = reader_each_line(input, take, parser, err);

    input_close(input);
    return status;
}

static int parse(struct jemalloc_parser *parser, const char *data, size_t size, struct error *err)
{
    struct strlist *warnings = &parser->stack.profile->warnings;

    if (run_pass(parser, data, size, take_names, err) < 0 ||
        run_pass(parser, data, size, take_stacks, err) < 0)
        return -1;
    if (parser->section == IN_SYMBOLS) {
        error_set(err, "it ends after the symbols");
        return error_hint(err, "the dump must follow them: " HOW_TO_NAME);
    }
    if (parser->awaits_counts) {
        error_set(err, "byte %zu: it ends before a stack's counts", size);
        return reader_hint_cut(err);
    }
    if (!parser->has_maps)
        strlist_add(warnings, "it lacks its closing list of libraries, so it may be cut short");
    if (parser->addresses.count == 0)
        strlist_add(warnings, "it holds addresses only; name them with: " HOW_TO_NAME);
    return 0;
}

static int read_whole(struct profile *profile, const char *data, size_t size, struct error *err)
{
    struct jemalloc_parser parser = {.stack.profile = profile};

    for (size_t i = 0; i < ARRAY_LEN(columns); i++)
        profile_add_type(profile, columns[i].name, columns[i].unit);
    profile->default_type = "inuse_space";
    profile->period_type = (struct profile_type){"space", "bytes"};

    int status = parse(&parser, data, size, err);

    stack_builder_release(&parser.stack);
    intern_release(&parser.addresses);
    free(parser.symbols);
    free(parser.mappings);
    return status;
}

static bool sniff(const char *start, UNUSED size_t size)
{
    AUTO_BUFFER line = {0};

    return reader_next_content_line(&start, &line) &&
           (text_starts_with(line.data, HEADING) || text_equal(line.data, SYMBOLS_HEADING));
}

const struct profile_reader jemalloc_reader = {
    .name = "jemalloc heap", .sniff = sniff, .read_whole = read_whole};
