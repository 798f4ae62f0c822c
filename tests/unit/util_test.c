#include "tests/unit/check.h"

#include "util/input.h"
#include "util/intern.h"
#include "util/secret.h"
#include "util/text.h"
#include "util/units.h"

static void durations_parse_strictly(UNUSED void **state)
{
    static const struct {
        const char *text;
        int64_t ns; /* -1: refused */
    } rows[] = {
        {"250ms", 250000000},
        {"1.5s", 1500000000},
        {"1m30s", 90000000000},
        {"2 d", 172800000000000},
        {"0", 0},
        {"60", -1},
        {"", -1},
        {"-1s", -1},
        {"1e3s", -1},
        {"1,5s", -1},
        {"5sx", -1},
        {"1.2.3s", -1},
        {"999999999999d", -1},
    };

    for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
        struct error err;
        int64_t ns = -1;

        if ((units_parse_duration(rows[i].text, &ns, &err) == 0) != (rows[i].ns >= 0) ||
            ns != rows[i].ns)
            fail_msg("'%s' gave %jd", rows[i].text, (intmax_t)ns);
    }
}

static void percentages_need_their_sign_and_sizes_know_both_kilos(UNUSED void **state)
{
    double fraction = 0;
    int64_t bytes = 0;

    assert_succeeds(units_parse_percent("+25%", &fraction, &err));
    assert_true(fraction == 0.25);
    assert_fails_with(units_parse_percent("3", &fraction, &err), "not a percentage");
    assert_succeeds(units_parse_size("64kB", &bytes, &err));
    assert_int_equal(bytes, 64000);
    assert_succeeds(units_parse_size("1.5MiB", &bytes, &err));
    assert_int_equal(bytes, 1572864);
}

static void quantities_are_worded_to_two_digits(UNUSED void **state)
{
    assert_string_equal(units_duration(4120000).text, "4.1 ms");
    assert_string_equal(units_duration(100e9).text, "100 s");
    assert_string_equal(units_percent(0.0042).text, "0.42%");
    assert_string_equal(units_percent(0.2).text, "20%");
    assert_string_equal(units_size(1572864).text, "1.5 MiB");
    assert_string_equal(units_count(-1234567).text, "-1,234,567");
}

static void patterns_take_brackets_as_they_are(UNUSED void **state)
{
    assert_true(text_matches("main.Sum[*]", "main.Sum[go.shape.int]"));
    assert_true(text_matches("*a*b?", "xaxbab!"));
    assert_false(text_matches("[ab]", "a"));
    assert_false(text_matches("a*b", "ab!"));
}

static void printable_text_cannot_command_a_terminal_or_a_runner(UNUSED void **state)
{
    static const char hostile[] = "  ::error::a\033[2J\n##[x]\xff std::map";
    AUTO_BUFFER out = {0};

    text_add_printable(&out, hostile, sizeof(hostile) - 1);
    assert_string_equal(out.data, "  : :error::a [2J ## [x]\xEF\xBF\xBD std::map");
}

static void secrets_and_url_passwords_are_redacted(UNUSED void **state)
{
    AUTO_BUFFER out = {0};

    setenv("SOME_CREDENTIAL", "hunter2-hunter2", 1);
    assert_string_equal(secret_from_environment("SOME_CREDENTIAL"), "hunter2-hunter2");
    assert_true(secret_is_entry("SOME_CREDENTIAL=x"));
    secret_add_redacted(&out, "sent hunter2-hunter2 to https://me:p@ss@host/a@b");
    assert_string_equal(out.data, "sent *** to https://***@host/a@b");
}

static void paths_normalize_by_their_text(UNUSED void **state)
{
    static const char *const rows[][2] = {
        {"./a//b/", "a/b"}, {"a/../..", ".."}, {"a/..", "."}, {"/a/./b/../c", "/a/c"}};

    for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
        AUTO_FREE char *path = path_normalize(rows[i][0]);

        assert_string_equal(path, rows[i][1]);
    }
}

static void interned_keys_keep_their_numbers_as_the_table_grows(UNUSED void **state)
{
    struct intern_table table = {0};

    for (uint32_t pass = 0; pass < 2; pass++)
        for (uint32_t key = 0; key < 5000; key++)
            assert_int_equal(intern_add(&table, &key, sizeof(key)), key);
    assert_int_equal(intern_find_text(&table, "absent"), INTERN_ABSENT);
    intern_release(&table);
}

static int read_bytes(const char *bytes, size_t size, struct buffer *out, struct error *err)
{
    struct input *input = NULL;
    int status =
        input_open_memory(&input, bytes, size, err) < 0 ? -1 : input_read_all(input, 8, out, err);

    input_close(input);
    return status;
}

#define BYTES(text) text, sizeof(text) - 1
#define GZIPPED_HI "\x1f\x8b\x08\0\0\0\0\0\0\x03\xcb\xc8\x04\0\xac\x2a\x93\xd8\x02\0\0\0"

static void input_undoes_gzip_marks_and_utf16(UNUSED void **state)
{
    AUTO_BUFFER out = {0};

    assert_succeeds(read_bytes(BYTES("\xEF\xBB\xBFok "), &out, &err));
    assert_succeeds(read_bytes(BYTES("\xFF\xFE\xE9\0 \0"), &out, &err));
    assert_succeeds(read_bytes(BYTES(GZIPPED_HI GZIPPED_HI), &out, &err));
    assert_string_equal(out.data, "ok é hihi");
    assert_fails_with(read_bytes(GZIPPED_HI, 15, &out, &err), "ends early at byte 15");
    assert_fails_with(read_bytes(BYTES("more than eight"), &out, &err), "limit");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations_parse_strictly),
        cmocka_unit_test(percentages_need_their_sign_and_sizes_know_both_kilos),
        cmocka_unit_test(quantities_are_worded_to_two_digits),
        cmocka_unit_test(patterns_take_brackets_as_they_are),
        cmocka_unit_test(printable_text_cannot_command_a_terminal_or_a_runner),
        cmocka_unit_test(secrets_and_url_passwords_are_redacted),
        cmocka_unit_test(paths_normalize_by_their_text),
        cmocka_unit_test(interned_keys_keep_their_numbers_as_the_table_grows),
        cmocka_unit_test(input_undoes_gzip_marks_and_utf16),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
