#include "record/source_map/function_name.h"
#include "record/source_map/source_map.h"
#include "tests/unit/check.h"
#include "util/text.h"

static int parse(struct source_map **map, const char *text, struct error *err)
{
    json_t *document = json_loads(text, 0, NULL);

    require(document);

    int status = source_map_new(map, document, "/app/dist", err);

    json_decref(document);
    return status;
}

#define PLAIN                                                                                      \
    "{\"sources\": [\"../a%20b.ts\"], \"names\": [\"f\"], \"mappings\": \"EAEA,gBACCA,C;;AADD\"}"

static void positions_are_mapped(UNUSED void **state)
{
    static const struct {
        const char *label, *map;
        struct text_position generated;
        const char *expected;
    } rows[] = {
        {"before the first segment", PLAIN, {0, 0}, "/app/a b.ts:2:0"},
        {"inside a segment", PLAIN, {0, 17}, "/app/a b.ts:2:0"},
        {"at a name", PLAIN, {0, 18}, "/app/a b.ts:3:1 f"},
        {"code without a source", PLAIN, {0, 30}, ""},
        {"a line without segments", PLAIN, {1, 0}, ""},
        {"negative steps", PLAIN, {2, 5}, "/app/a b.ts:2:0"},
        {"past the end", PLAIN, {9, 0}, ""},
        {"an index map",
         "{\"sections\": [{\"offset\": {\"line\": 4, \"column\": 100}, \"map\": " PLAIN "}]}",
         {4, 118},
         "/app/a b.ts:3:1 f"},
        {"a source root",
         "{\"sourceRoot\": \"/src\", \"sources\": [\"a.ts\"], \"mappings\": \"AAAA\"}",
         {0, 0},
         "/src/a.ts:0:0"},
        {"a bundler's URL",
         "{\"sources\": [\"webpack://shop/./src/a.ts\"], \"mappings\": \"AAAA\"}",
         {0, 0},
         "src/a.ts:0:0"},
        {"a null source", "{\"sources\": [null], \"mappings\": \"AAAA\"}", {0, 0}, ""},
    };

    for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
        struct source_map *map = NULL;
        struct original_position original;
        AUTO_BUFFER found = {0};

        assert_succeeds(parse(&map, rows[i].map, &err));
        if (source_map_find(map, rows[i].generated, &original))
            buffer_printf(&found, "%s:%u:%u%s%s", original.path, original.position.line,
                          original.position.column, original.name ? " " : "",
                          original.name ? original.name : "");
        if (!text_equal(buffer_text(&found), rows[i].expected))
            fail_msg("%s: %s", rows[i].label, buffer_text(&found));
        source_map_free(map);
    }
}

static void broken_maps_are_refused(UNUSED void **state)
{
    static const char *const mappings[] = {"AA", "ACAA", "AADA", "g", "!", "AAAAAA", "gggggggggA"};
    struct source_map *map = NULL;

    assert_fails_with(parse(&map, "[]", &err), "no 'mappings'");
    for (size_t i = 0; i < ARRAY_LEN(mappings); i++) {
        AUTO_FREE char *text =
            xasprintf("{\"sources\": [\"a\"], \"mappings\": \"%s\"}", mappings[i]);

        assert_fails_with(parse(&map, text, &err), "broken");
    }
}

/* The @ stands where the function starts. */
static void functions_are_named(UNUSED void **state)
{
    static const char *const rows[][2] = {
        {"export async function price@(a) {}", "price"},
        {"@export async function* price(a) {}", "price"},
        {"function price<T extends A<B>>@(a: T) {}", "price"},
        {"class A { @async get(id) {} }", "get"},
        {"class Cart extends Base { x = 1; constructor@(a) {} }", "Cart"},
        {"const total: Handler<A> = @async (a) => 1", "total"},
        {"const total: (a: A) => B = @a => 1", "total"},
        {"exports.total = function @(a) {}", "total"},
        {"x = { a: 1, total: @(a) => 1 }", "total"},
        {"app.use(@(req) => {})", "(anonymous in app.use)"},
        {"app.get('/a/:id', auth(')'), h(@async (req) => {}))", "(anonymous in app.get '/a/:id')"},
        {"app.get('/a', () => { rows.map(@(r) => r) })", "(anonymous in rows.map)"},
        {"app.get('/a', () => rows.map(@(r) => r))", "(anonymous in rows.map)"},
        {"a().catch(/* ( */ /[/)]/, @function () {})", "(anonymous in catch)"},
        {"function wrap(f): Handler { if (f) { return @(a) => 1 } }", "(anonymous in wrap)"},
        {"const wrap = (f): Handler => @(a) => 1", "(anonymous in wrap)"},
        {"const wrap = f => @async a => 1", "(anonymous in wrap)"},
        {"x = a ? b : @() => 1", "(anonymous)"},
        {"@", "(anonymous)"},
    };

    for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
        int column = (int)strcspn(rows[i][0], "@");
        /* Its first two characters take six bytes, and three columns. */
        AUTO_FREE char *text =
            xasprintf("\r\n'\u00e9\U0001F600';%.*s%s", column, rows[i][0], rows[i][0] + column + 1);
        struct text_position start = {1, (uint32_t)column + 6};
        struct script_text *script = script_text_new(text);
        AUTO_FREE char *name = function_name_declared(script, start);

        if (!name)
            name = function_name_by_holder(script, start);
        if (!text_equal(name, rows[i][1]))
            fail_msg("%s: %s", rows[i][0], name);
        script_text_free(script);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(positions_are_mapped),
        cmocka_unit_test(broken_maps_are_refused),
        cmocka_unit_test(functions_are_named),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
