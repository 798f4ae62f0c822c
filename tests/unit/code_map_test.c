#include "record/symbols/code_map.h"

#include <unistd.h>

#include "record/stack/symbolizer.h"
#include "record/symbols/jit_map.h"
#include "tests/unit/check.h"
#include "util/text.h"

/* No process has these. */
enum { PARENT = INT32_MAX, CHILD = INT32_MAX - 1 };

static const char *path_at(struct code_map *map, pid_t pid, uint64_t address)
{
    return code_map_module(map, address_space_find(code_map_space(map, pid), address).module)->path;
}

static void a_new_mapping_replaces_only_what_it_covers(UNUSED void **state)
{
    static const struct {
        uint64_t address;
        const char *path;
    } rows[] = {
        {0x0fff, "[unknown]"}, {0x1fff, "/gone/old lib"}, {0x2000, "/gone/new"},
        {0x2fff, "/gone/new"}, {0x3000, "/gone/old lib"}, {0x5000, "[unknown]"},
        {0x6000, "[jit]"},
    };
    char maps[] = "1000-5000 r-xp 00010000 fe:00 7     /gone/old lib (deleted)\n"
                  "5000-6000 rw-p 00000000 fe:00 7     /gone/data\n"
                  "6000-7000 rwxp 00000000 00:00 0 \n"
                  "torn";
    struct code_map *map = code_map_new(NULL);

    code_map_parse_process(map, PARENT, maps);
    code_map_add(map, PARENT, &(struct mapped_code){0x2000, 0x3000, 0, 8, "/gone/new"});
    for (size_t i = 0; i < ARRAY_LEN(rows); i++)
        assert_string_equal(path_at(map, PARENT, rows[i].address), rows[i].path);
    assert_int_equal(address_space_find(code_map_space(map, PARENT), 0x3004).address, 0x12004);
    code_map_free(map);
}

static void a_child_keeps_its_parents_code_until_it_executes(UNUSED void **state)
{
    struct code_map *map = code_map_new(NULL);

    code_map_add(map, PARENT, &(struct mapped_code){0x1000, 0x2000, 0, 7, "/gone/server"});
    code_map_fork(map, PARENT, CHILD);
    assert_string_equal(path_at(map, CHILD, 0x1000), "/gone/server");
    code_map_clear_process(map, CHILD);
    assert_string_equal(path_at(map, CHILD, 0x1000), "[unknown]");
    assert_string_equal(path_at(map, PARENT, 0x1000), "/gone/server");
    code_map_free(map);
}

static void another_file_at_the_mapped_path_is_refused(UNUSED void **state)
{
    struct symbol_cache *cache = symbol_cache_new();

    assert_null(symbol_cache_open(cache, PARENT, &(struct mapped_code){0, 1, 0, 1, "/bin/sh"}));
    symbol_cache_free(cache);
}

static void the_last_entry_of_a_jit_map_wins(UNUSED void **state)
{
    static const char text[] = "1000 100 first\n"
                               "0x0000000000001040 0x10 long Orders.price(int[])\r\n"
                               "\nnonsense\n"
                               "ff0 20 earlier in memory\n"
                               "1080 10 half writ";
    static const struct {
        uint64_t address;
        const char *name;
    } rows[] = {
        {0x1000, "earlier in memory"},
        {0x1010, "first"},
        {0x1040, "long Orders.price(int[])"},
        {0x1050, "first"},
        {0x1080, "first"},
        {0x1100, NULL},
    };
    struct jit_map map = {0};

    jit_map_parse(&map, text, strlen(text));
    for (size_t i = 0; i < ARRAY_LEN(rows); i++)
        assert_true(text_equal(jit_map_find(&map, rows[i].address), rows[i].name));
    jit_map_release(&map);
}

__attribute__((noinline)) static uint64_t return_address(void)
{
    return (uintptr_t)__builtin_return_address(0);
}

static void a_return_address_names_its_caller(UNUSED void **state)
{
    struct profile *profile = profile_new();
    struct symbolizer *symbolizer = symbolizer_new(NULL, profile);
    uint64_t address = return_address();
    size_t depth = 0;

    assert_true(symbolizer_read_process(symbolizer, getpid()));

    const uint32_t *frames = symbolizer_name(symbolizer, getpid(), &address, 1, false, &depth);

    assert_int_equal(depth, 1);
    assert_string_equal(profile->functions[profile->frames[frames[0]].function].name, __func__);
    symbolizer_free(symbolizer);
    profile_free(profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_new_mapping_replaces_only_what_it_covers),
        cmocka_unit_test(a_child_keeps_its_parents_code_until_it_executes),
        cmocka_unit_test(another_file_at_the_mapped_path_is_refused),
        cmocka_unit_test(the_last_entry_of_a_jit_map_wins),
        cmocka_unit_test(a_return_address_names_its_caller),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
