/* Whose a function is and whether the change edits it, from a change record as it was saved. */
#include "gate/analysis/function_facts.h"

#include "gate/analysis/unsampled_edits.h"
#include "gate/git/function_range.h"
#include "tests/unit/check.h"
#include "util/file.h"
#include "util/scratch.h"

static const char saved[] =
    "{\"roots\": [\"/ci/vendor/shop\", \"/ci/vendor/shop/.git/cache/base\"],"
    " \"sources\": [\"src/cart.c\", \"src/tax.c\", \"src/limits.c\", \"vendor/zip/zip.c\","
    "   \"app/views.py\", \"src/main/java/io/acme/Pricing.java\", \"web/server.js\"],"
    " \"edits\": ["
    "  {\"file\": \"src/cart.c\", \"candidate\": [{\"function\": \"price\", \"from\": 10, \"to\": "
    "20}]},"
    "  {\"file\": \"src/limits.c\", \"declarations\": true},"
    "  {\"file\": \"vendor/zip/zip.c\", \"base\": [{\"function\": \"pack\", \"from\": 1, \"to\": "
    "9}]},"
    "  {\"file\": \"src/main/java/io/acme/Pricing.java\","
    "   \"candidate\": [{\"function\": \"quote\", \"from\": 5, \"to\": 9}]},"
    "  {\"file\": \"web/server.js\", \"candidate\": [{\"function\": \"\", \"from\": 7, \"to\": "
    "9}]}]}";

#define TOP "/ci/vendor/shop/"

static const struct {
    struct dataset_function function;
    enum function_origin origin;
    enum edit_scope edit;
} rows[] = {
    {{"price", TOP "src/cart.c", TOP "shop", 10}, ORIGIN_OWN, EDIT_FUNCTION},
    {{"price.part.0", TOP ".git/cache/base/build/../src/cart.c", "", 11},
     ORIGIN_OWN,
     EDIT_FUNCTION},
    {{"Other::price", TOP "src/cart.c", TOP "shop", 80}, ORIGIN_OWN, EDIT_FILE},
    {{"price", TOP "src/tax.c", TOP "shop", 10}, ORIGIN_OWN, EDIT_NONE},
    {{"retry", TOP "src/limits.c", TOP "libshop.so", 3}, ORIGIN_OWN, EDIT_DECLARATIONS},
    {{"price", "", TOP "shop"}, ORIGIN_OWN, EDIT_FUNCTION},
    {{"price", "", "/usr/lib/libmoney.so.1"}, ORIGIN_LIBRARY, EDIT_NONE},
    {{"pcre_exec", "", "/opt/pcre/libpcre.so"}, ORIGIN_LIBRARY, EDIT_NONE},
    {{"std::sort", "/usr/include/c++/12/bits/stl_algo.h", TOP "shop"}, ORIGIN_LIBRARY, EDIT_NONE},
    {{"unpack", TOP "vendor/zip/zip.c", TOP "shop", 30}, ORIGIN_LIBRARY, EDIT_FILE},
    {{"pack", TOP "vendor/zip/zip.c", TOP "shop", 1}, ORIGIN_OWN, EDIT_FUNCTION},
    {{"index", "/in/a/container/app/views.py", ""}, ORIGIN_OWN, EDIT_NONE},
    {{"get", TOP ".venv/lib/python3.11/site-packages/app/views.py", ""}, ORIGIN_LIBRARY, EDIT_NONE},
    {{"handle", TOP "node_modules/express/router.js", ""}, ORIGIN_LIBRARY, EDIT_NONE},
    {{"(anonymous)", TOP "web/server.js", "", 7}, ORIGIN_OWN, EDIT_FUNCTION},
    {{"(anonymous)", TOP "web/server.js", "", 12}, ORIGIN_OWN, EDIT_FILE},
    {{"io.acme.Pricing$Cache.quote", "", ""}, ORIGIN_OWN, EDIT_FUNCTION},
    {{"io.netty.Channel.read", "", ""}, ORIGIN_LIBRARY, EDIT_NONE},
};

static int load(struct change_record *record, const char *text, struct error *err)
{
    struct scratch *scratch = NULL;

    require(scratch_new(&scratch, err) == 0);

    AUTO_FREE char *path = path_join(scratch_path(scratch), CHANGE_RECORD_FILE);

    require(file_write(path, text, strlen(text), err) == 0);

    int status = change_record_load(record, path, err);

    /* What was read must survive being written and read again. */
    if (status == 0) {
        require(change_record_save(record, path, err) == 0);
        change_record_release(record);
        status = change_record_load(record, path, err);
    }
    scratch_free(scratch);
    return status;
}

static void each_function_gets_its_origin_and_its_edit(UNUSED void **state)
{
    struct dataset_function functions[ARRAY_LEN(rows)];
    struct change_record record;

    for (size_t i = 0; i < ARRAY_LEN(rows); i++)
        functions[i] = rows[i].function;
    assert_succeeds(load(&record, saved, &err));

    AUTO_FREE struct function_facts *facts = function_facts_of(
        &record, &(struct dataset){.functions = functions, .function_count = ARRAY_LEN(rows)});

    for (size_t i = 0; i < ARRAY_LEN(rows); i++)
        if (facts[i].origin != rows[i].origin || facts[i].edit != rows[i].edit)
            fail_msg("%s in '%s': origin %d, edit %d", functions[i].name, functions[i].file,
                     facts[i].origin, facts[i].edit);
    change_record_release(&record);
}

static void a_damaged_or_later_record_is_refused(UNUSED void **state)
{
    static const char *const texts[] = {"[]", "{\"edits\": 1}", "{\"edits\": [{}]}",
                                        "{\"profduel_change\": 2}"};

    for (size_t i = 0; i < ARRAY_LEN(texts); i++) {
        struct change_record record;
        struct error err = {0};

        assert_int_equal(load(&record, texts[i], &err), -1);
        assert_non_null(strstr(err.message, CHANGE_RECORD_FILE));
        change_record_release(&record);
    }
}

static void edited_lines_give_their_functions(UNUSED void **state)
{
    static const char c[] = "#include <a.h>\n#define N 3\n/* note */\nstatic int\nprice(int a)\n{\n"
                            "    if (a) {\n        return tax(a);\n    }\n}\n";
    static const char js[] = "app.get('/', (req) => {\n  send(req);\n});\n";
    static const char python[] = "class Cart:\n    def total(self):\n        return 1\n";
    static const struct {
        const char *path, *source;
        uint32_t line;
        const char *expected;
    } cases[] = {
        {"a.c", c, 1, ""},
        {"a.c", c, 2, "declarations"},
        {"a.c", c, 3, ""},
        {"a.c", c, 8, "price:5-10 "},
        {"a.js", js, 2, ":1-3 "},
        {"a.py", python, 3, "Cart:1-3 total:2-3 "},
        {"a.py", "def rank(term: str) -> Article:\n    return 1\n", 2, "rank:1-2 "},
        {"a.rs", "pub(crate) fn rank<T>(a: T) -> Vec<u8> {\n    a\n}\n", 2, "rank:1-3 "},
        {"a.go", "func (s *Shop) Rank(a int) Set[int] {\n\treturn a\n}\n", 2, ":1-3 Rank:1-3 "},
    };

    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct arena arena = {0};
        struct file_edits edits =
            function_range_list_edited(cases[i].path, cases[i].source, &cases[i].line, 1, &arena);
        AUTO_BUFFER found = {0};

        for (size_t f = 0; f < edits.function_count; f++)
            buffer_printf(&found, "%s:%u-%u ", edits.functions[f].name,
                          edits.functions[f].lines.first, edits.functions[f].lines.last);
        buffer_add_text(&found, edits.has_declarations ? "declarations" : "");
        assert_string_equal(buffer_text(&found), cases[i].expected);
        arena_release(&arena);
    }
}

static void an_unsampled_method_is_listed_without_its_class(UNUSED void **state)
{
    static const struct source_function functions[] = {
        {"Cart", {1, 9}}, {"total", {2, 6}}, {"", {3, 4}}};
    struct edited_file file = {"a.py", .functions[SIDE_CANDIDATE] = functions,
                               .function_count[SIDE_CANDIDATE] = ARRAY_LEN(functions)};
    AUTO_RESULT result = {0};

    result_init(&result);
    unsampled_edits_describe(&(struct change_record){.edits = &file, .edit_count = 1},
                             &(struct dataset){0}, NULL, &result);
    assert_int_equal(result.unmeasured_count, 1);
    assert_string_equal(result.unmeasured[0].name, "total");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_function_gets_its_origin_and_its_edit),
        cmocka_unit_test(a_damaged_or_later_record_is_refused),
        cmocka_unit_test(edited_lines_give_their_functions),
        cmocka_unit_test(an_unsampled_method_is_listed_without_its_class),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
