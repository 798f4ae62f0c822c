/* Runs the fuzz target that it is linked with on that target's kept inputs, without libFuzzer. */
#include "tests/unit/check.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void list_inputs(const char *kind, const char *target, struct strlist *paths)
{
    AUTO_FREE char *name = xasprintf("tests/fuzz/%s/%s", kind, target);
    AUTO_FREE char *folder = source_path(name);

    if (folder_exists(folder))
        assert_succeeds(folder_list(folder, paths, &err));
}

static void replay(const char *path)
{
    AUTO_BUFFER content = {0};

    print_message("%s\n", path);
    assert_succeeds(file_read(path, &content, &err));

    /* Of the exact size, so that ASan sees a read past the end. */
    AUTO_FREE uint8_t *input = xmalloc(content.length);

    memcpy(input, buffer_text(&content), content.length);
    LLVMFuzzerTestOneInput(input, content.length);
}

static void survives_its_kept_inputs(void **target)
{
    AUTO_STRLIST paths = {0};

    list_inputs("seeds", *target, &paths);
    list_inputs("found", *target, &paths);
    assert_true(paths.count > 0);
    for (size_t i = 0; i < paths.count; i++)
        replay(paths.items[i]);
}

int main(UNUSED int argc, char **argv)
{
    AUTO_FREE char *target = xstrdup(path_name(argv[0]));
    const struct CMUnitTest tests[] = {cmocka_unit_test_prestate(survives_its_kept_inputs, target)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
