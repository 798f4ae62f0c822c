/* Diffs, source paths and function ranges, on text alone. repo_test.c has the real repositories. */
#include "gate/git/function_range.h"
#include "gate/git/patch.h"
#include "gate/git/source_path.h"
#include "tests/unit/check.h"
#include "util/text.h"

static const char c_source[] = "/* int total(void) { */\n"
                               "static int total(const char *text);\n"
                               "\n"
                               "static int\n"
                               "total(const char *text)\n"
                               "{\n"
                               "    if (text[0] == '}') {\n"
                               "        puts(\"}\");\n"
                               "    }\n"
                               "    return 0;\n"
                               "}\n"
                               "int main(void) {\n"
                               "    if (total(\"\")) {\n"
                               "    }\n"
                               "}\n";

static const char go_source[] = "func (a *Cart) Sum() int {\n"
                                "\treturn 1\n"
                                "}\n"
                                "func (o *Order) Sum(v interface{}) (interface{}, error) {\n"
                                "\teach(func(n int) {\n"
                                "\t\tprint(`}`)\n"
                                "\t})\n"
                                "}\n"
                                "func Keys[K comparable](m map[K]int) []K {\n"
                                "}\n";

static const char python_source[] = "class Cart:\n"
                                    "    @cached\n"
                                    "    def total(\n"
                                    "        self,\n"
                                    "    ):\n"
                                    "        text = '''\n"
                                    "def total(): '''\n"
                                    "\n"
                                    "# note\n"
                                    "        return text\n"
                                    "\n"
                                    "    def other(self):\n"
                                    "        return self.total()\n";

static const char script_source[] = "render(page)\n"
                                    "if (page) {\n"
                                    "}\n"
                                    "const render = async (page) => {\n"
                                    "  return `${page}}`\n"
                                    "}\n"
                                    "app.get('/', (request) => {\n"
                                    "  send(request)\n"
                                    "})\n";

static const char java_source[] = "class Shop {\n"
                                  "  public List<Item> find(String name)\n"
                                  "      throws IOException {\n"
                                  "    return find(name, 1);\n"
                                  "  }\n"
                                  "}\n";

static const char rust_source[] = "pub fn first<'a>(text: &'a str) -> &'a str {\n"
                                  "    text.trim_matches('{')\n"
                                  "}\n";

static void finds_where_a_function_stands(UNUSED void **state)
{
    static const struct {
        const char *label, *path, *source, *function;
        uint32_t start_line;
        struct line_range expected;
    } rows[] = {
        {"past comments and prototypes", "a.c", c_source, "total", 0, {5, 11}},
        {"with a stale start line", "a.c", c_source, "total", 13, {5, 11}},
        {"a specialised copy", "a.c", c_source, "total.constprop.0", 0, {5, 11}},
        {"C++ parameters", "a.cc", c_source, "shop::total(char const*) const", 0, {5, 11}},
        {"only called", "a.c", c_source, "puts", 0, {0, 0}},
        {"by its receiver", "a.go", go_source, "main.(*Order).Sum", 0, {4, 8}},
        {"by the other receiver", "a.go", go_source, "main.(*Cart).Sum", 0, {1, 3}},
        {"by a value receiver", "a.go", go_source, "main.Cart.Sum", 0, {1, 3}},
        {"a closure with a line", "a.go", go_source, "main.(*Order).Sum.func1", 5, {5, 7}},
        {"a closure without one", "a.go", go_source, "main.(*Order).Sum.func1", 0, {4, 8}},
        {"generic", "a.go", go_source, "example.com/shop.Keys[go.shape.int]", 0, {9, 10}},
        {"by indentation", "a.py", python_source, "Cart.total", 2, {3, 10}},
        {"the last in its file", "a.py", python_source, "other", 0, {12, 13}},
        {"an arrow function", "a.js", script_source, "render", 0, {4, 6}},
        {"anonymous", "a.js", script_source, "(anonymous)", 7, {7, 9}},
        {"a method", "Shop.java", java_source, "com.example.Shop.find", 0, {2, 5}},
        {"lifetimes", "a.rs", rust_source, "shop::first", 0, {1, 3}},
        {"a keyword elsewhere", "a.rs", "\npub fn new() -> Self {\n}\n", "Cart::new", 0, {2, 3}},
        {"the same in C", "a.c", "static char *match(int c)\n{\n}\n", "match", 0, {1, 3}},
        {"only the keyword", "a.rs", "match (a, b) {\n}\n", "match", 0, {0, 0}},
        {"a line past the end", "a.c", c_source, "puts", 99, {0, 0}},
        {"of a library's file with that name", "a.c", c_source, "absent", 5, {0, 0}},
    };

    for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
        struct line_range range = {0};

        function_range_find(rows[i].path, rows[i].source, rows[i].function, rows[i].start_line,
                            &range);
        if (range.first != rows[i].expected.first || range.last != rows[i].expected.last)
            fail_msg("%s: got lines %u to %u", rows[i].label, range.first, range.last);
    }
}

static void matches_build_paths_to_tracked_files(UNUSED void **state)
{
    static const char *const files[] = {
        "server.go",  "src/report.c",  "a/util.c",   "b/util.c",
        "api/app.py", "vendor/x/y.go", "net/own.go", "src/main/java/com/example/Shop.java"};
    static const char *const rows[][2] = {
        {"/home/ci/work/src/report.c", "src/report.c"},
        {"./build/../src/report.c", "src/report.c"},
        {"report.c", "src/report.c"},
        {"C:\\work\\src\\report.c", "src/report.c"},
        {"/usr/src/app/app.py", "api/app.py"},
        {"com/example/Shop.java", "src/main/java/com/example/Shop.java"},
        {"example.com/shop/server.go", "server.go"},
        {"/go/src/example.com/shop/server.go", "server.go"},
        {"/build/vendor/x/y.go", "vendor/x/y.go"},
        {"net/own.go", "net/own.go"},
        {"/work/b/util.c", "b/util.c"},
        {"util.c", NULL},
        {"/src/myreport.c", NULL},
        {"/opt/go/src/net/http/server.go", NULL},
        {"net/http/server.go", NULL},
        {"/root/go/pkg/mod/google.golang.org/grpc@v1.60.0/server.go", NULL},
        {"/venv/lib/python3.11/site-packages/flask/app.py", NULL},
        {"", NULL},
    };
    AUTO_STRLIST tracked = {0};

    for (size_t i = 0; i < ARRAY_LEN(files); i++)
        strlist_add(&tracked, files[i]);
    for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
        const char *found = source_path_match(&tracked, rows[i][0]);

        if (!text_equal(found, rows[i][1]))
            fail_msg("'%s' gave '%s'", rows[i][0], found ? found : "nothing");
    }
}

static void reads_renames_odd_names_and_lines_that_look_like_headers(UNUSED void **state)
{
    static const char text[] = "diff --git a/old name.c b/new name.c\n"
                               "rename from old name.c\n"
                               "rename to new name.c\n"
                               "--- a/old name.c\t\n"
                               "+++ b/new name.c\t\n"
                               "@@ -7,2 +9,2 @@ int main(void)\n"
                               " kept\r\n"
                               "--- a/gone\n"
                               "\\ No newline at end of file\n"
                               "+++ b/added\n"
                               "diff --git \"a/caf\\303\\251\" \"b/caf\\303\\251\"\n"
                               "--- /dev/null\n"
                               "+++ \"b/caf\\303\\251\"\n"
                               "@@ -0,0 +1 @@\n"
                               "+one\n";
    struct arena arena = {0};
    struct change change = {0};

    patch_parse(text, sizeof(text) - 1, &arena, &change);
    require(change.file_count == 2);
    assert_string_equal(change.files[0].old_path, "old name.c");
    assert_string_equal(change.files[0].path, "new name.c");
    require(change.files[0].hunk_count == 1 && change.files[0].hunks[0].line_count == 3);

    const struct change_line *lines = change.files[0].hunks[0].lines;

    assert_string_equal(lines[0].text, "kept");
    assert_true(lines[1].kind == '-' && lines[1].old_line == 8 && lines[1].new_line == 0);
    assert_true(lines[2].kind == '+' && lines[2].old_line == 0 && lines[2].new_line == 10);
    assert_string_equal(change.files[1].path, "café");
    assert_null(change.files[1].old_path);
    arena_release(&arena);
}

static void lists_files_that_have_no_changed_lines(UNUSED void **state)
{
    static const char text[] = "diff --git a/lib/fast json.so b/lib/fast json.so\n"
                               "Binary files a/lib/fast json.so and b/lib/fast json.so differ\n"
                               "diff --git \"a/caf\\303\\251\" \"b/caf\\303\\251\"\n"
                               "old mode 100644\n"
                               "new mode 100755\n"
                               "diff --git a/empty b/empty\n"
                               "new file mode 100644\n";
    struct arena arena = {0};
    struct change change = {0};

    patch_parse(text, sizeof(text) - 1, &arena, &change);
    require(change.file_count == 3);
    assert_string_equal(change.files[0].path, "lib/fast json.so");
    assert_string_equal(change.files[1].old_path, "café");
    assert_string_equal(change.files[2].path, "empty");
    assert_null(change.files[2].old_path);
    arena_release(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_where_a_function_stands),
        cmocka_unit_test(matches_build_paths_to_tracked_files),
        cmocka_unit_test(reads_renames_odd_names_and_lines_that_look_like_headers),
        cmocka_unit_test(lists_files_that_have_no_changed_lines),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
