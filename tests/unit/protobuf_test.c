#include "util/protobuf.h"

#include "tests/unit/check.h"

static void written_fields_read_back(UNUSED void **state)
{
    static const uint64_t numbers[] = {1, 127, 128, UINT32_MAX, (uint64_t)-5};
    AUTO_BUFFER out = {0};
    struct protobuf_field field;

    for (size_t i = 0; i < ARRAY_LEN(numbers); i++)
        protobuf_add_number(&out, 300, numbers[i]);
    protobuf_add_number(&out, 1, 0);
    protobuf_add_text(&out, 2, "text");

    struct protobuf_reader reader = protobuf_reader_over(out.data, out.length);

    for (size_t i = 0; i < ARRAY_LEN(numbers); i++) {
        require(protobuf_next(&reader, &field));
        assert_int_equal(field.number, 300);
        assert_int_equal(field.value, numbers[i]);
    }
    require(protobuf_next(&reader, &field));
    assert_int_equal(protobuf_left(&field.bytes), 4);
    assert_memory_equal(field.bytes.at, "text", 4);
    assert_false(protobuf_next(&reader, &field));
    assert_false(reader.is_broken);
}

static void a_broken_field_stops_the_reader_at_its_start(UNUSED void **state)
{
    static const char *const cases[] = {
        "\x08",                                             /* no value */
        "\x08\x80",                                         /* a cut number */
        "\x08\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01", /* too long a number */
        "\x12\x05\x01",                                     /* longer than the message */
        "\x09\x01\x02",                                     /* a cut fixed64 */
        "\x0b\x01",                                         /* a group */
        "\x02\x01\x01",                                     /* field 0 */
    };

    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct protobuf_reader reader = protobuf_reader_over(cases[i], strlen(cases[i]));
        struct protobuf_field field;

        assert_false(protobuf_next(&reader, &field));
        assert_true(reader.is_broken);
        assert_ptr_equal(reader.at, cases[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(written_fields_read_back),
        cmocka_unit_test(a_broken_field_stops_the_reader_at_its_start),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
