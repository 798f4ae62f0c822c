#include "gate/analysis/machine_code.h"

#include <stdio.h>

#include "gate/check/sampled_code.h"
#include "record/symbols/code_digest.h"
#include "record/symbols/code_map.h"
#include "tests/unit/check.h"
#include "util/process.h"
#include "util/scratch.h"

static enum code_change change_of(const char *folder, const char *name)
{
    struct dataset dataset = {.functions = &(struct dataset_function){name}, .function_count = 1};
    struct function_facts facts = {0};

    assert_succeeds(machine_code_fill_facts(folder, &dataset, &facts, &err));
    return facts.code;
}

/* One sample in each function whose name says that it is probed, below an inlined call. */
static void sample_probes(struct sampled_code *code, enum side side, const struct module *module)
{
    struct profile *profile = profile_new();
    struct function_symbol symbol;

    for (size_t i = 0; image_function(module->image, i, &symbol); i++) {
        if (!symbol.name || !strstr(symbol.name, "probe_"))
            continue;

        const char *names[] = {symbol.name, strstr(symbol.name, "other") ? "in_other" : "in_same"};
        uint32_t frames[ARRAY_LEN(names)];

        for (size_t level = 0; level < ARRAY_LEN(names); level++) {
            struct profile_function function = {names[level], "", module->path};

            frames[level] = profile_add_frame(
                profile,
                (struct profile_frame){profile_add_function(profile, &function), 0, level});
        }
        profile_add_sample(profile, frames, ARRAY_LEN(frames), 0);
    }
    sampled_code_add(code, side, profile);
    profile_free(profile);
}

/* `build` makes "out" in the folder, with $CHANGED set for the candidate. False if unsupported. */
static bool save_digests(const char *folder, const char *build)
{
    AUTO_FREE char *sources = source_path("fixtures/record");
    AUTO_FREE char *absolute = path_absolute(sources);
    struct symbol_cache *symbols = symbol_cache_new();
    struct code_map *map = code_map_new(symbols);
    struct sampled_code *code = sampled_code_new(symbols);
    AUTO_FREE char *saved = path_join(folder, MACHINE_CODE_FILE);
    bool is_supported = true;

    remove(saved);
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        AUTO_FREE char *program = path_join(folder, machine_code_side_keys[side]);
        AUTO_FREE char *script = xasprintf("%s && mv out %s", build, machine_code_side_keys[side]);
        AUTO_STRLIST environment = {0};

        strlist_addf(&environment, "SOURCES=%s", absolute);
        strlist_add(&environment, side == SIDE_CANDIDATE ? "CHANGED=CHANGED" : "CHANGED");
        assert_succeeds(process_run(
            &(struct process_spec){.script = script, .folder = folder, .environment = &environment},
            0, NULL, &err));

        const struct module *module = code_map_module(map, code_map_add_file(map, program));
        struct code_digester *digester = code_digester_new(module->image);

        is_supported = digester != NULL;
        code_digester_free(digester);
        sample_probes(code, side, module);
    }
    assert_succeeds(sampled_code_save(code, folder, &err));
    sampled_code_free(code);
    code_map_free(map);
    symbol_cache_free(symbols);
    return is_supported;
}

#define C_BUILD(compiler) compiler " -O2 ${CHANGED:+-DCHANGED} \"$SOURCES/placement.c\" -o out"
#define GO_BUILD(flags)                                                                            \
    "sed \"s|//${CHANGED:-nothing}||\" \"$SOURCES/placement.go\" > main.go && "                    \
    "CGO_ENABLED=0 go build " flags " -o out main.go"

struct toolchain {
    const char *label, *program, *build;
    const char *prefix; /* of its functions' names; "" for C, which has more of them */
};

static struct toolchain toolchains[] = {
    {"gcc", "gcc", C_BUILD("gcc"), ""},
    {"gcc without PIE", "gcc", C_BUILD("gcc -fno-pie -no-pie"), ""},
    {"gcc, static", "gcc", C_BUILD("gcc -static"), ""},
    {"gcc without a PLT", "gcc", C_BUILD("gcc -fno-plt"), ""},
    {"gcc with other padding", "gcc", C_BUILD("gcc ${CHANGED:+-falign-labels=32}"), ""},
    {"gcc with CET", "gcc", C_BUILD("gcc -fcf-protection -Wl,-z,ibtplt"), ""},
    {"clang", "clang", C_BUILD("clang"), ""},
    {"go", "go", GO_BUILD(""), "main."},
    {"rust", "rustc", "rustc -O ${CHANGED:+--cfg changed} \"$SOURCES/placement.rs\" -o out",
     "placement::"},
};

static void expect_change(const char *folder, const char *prefix, const char *name,
                          enum code_change expected)
{
    AUTO_FREE char *whole = xasprintf("%s%s", prefix, name);

    if (change_of(folder, whole) != expected)
        fail_msg("%s: %d, not %d", whole, change_of(folder, whole), expected);
}

static void moved_code_is_told_from_other_code(void **state)
{
    const struct toolchain *toolchain = *state;
    char *program = path_find_program(toolchain->program);
    struct scratch *scratch = NULL;

    if (!program)
        skip();
    free(program);
    assert_succeeds(scratch_new(&scratch, &err));

    const char *folder = scratch_path(scratch);

    if (!save_digests(folder, toolchain->build)) {
        scratch_free(scratch);
        skip();
    }
    expect_change(folder, toolchain->prefix, "probe_moved", CODE_MOVED);
    expect_change(folder, toolchain->prefix, "probe_other_constant", CODE_DIFFERS);
    expect_change(folder, toolchain->prefix, "filler", CODE_UNKNOWN);
    expect_change(folder, "", "in_same", CODE_MOVED);
    expect_change(folder, "", "in_other", CODE_DIFFERS);
    if (!*toolchain->prefix)
        expect_change(folder, "", "probe_other_callee", CODE_DIFFERS);
    scratch_free(scratch);
}

static void the_first_format_is_still_read(UNUSED void **state)
{
    AUTO_FREE char *folder = source_path("fixtures/machine-code-1");

    expect_change(folder, "", "probe_moved", CODE_MOVED);
    expect_change(folder, "", "probe_other_callee", CODE_DIFFERS);
    expect_change(folder, "", "in_same", CODE_MOVED);
    expect_change("/nonexistent", "", "probe_moved", CODE_UNKNOWN);
}

static void write_document(const struct scratch *scratch, const char *text)
{
    AUTO_FREE char *path = path_join(scratch_path(scratch), MACHINE_CODE_FILE);

    assert_succeeds(file_write(path, text, strlen(text), &err));
}

static void the_greatest_change_among_symbols_counts(UNUSED void **state)
{
    struct scratch *scratch = NULL;

    assert_succeeds(scratch_new(&scratch, &err));
    write_document(scratch, "{\"profduel_machine_code\": 1, \"functions\": {"
                            "\"same\": {\"inlined\": [\"once\", \"twice\"],"
                            " \"base\": [{\"address\": 16, \"digest\": \"a\"}],"
                            " \"candidate\": [{\"address\": 16, \"digest\": \"a\"}]},"
                            "\"new\": {\"inlined\": [\"twice\"],"
                            " \"candidate\": [{\"address\": 32, \"digest\": \"b\"}]}}}");
    expect_change(scratch_path(scratch), "", "same", CODE_SAME);
    expect_change(scratch_path(scratch), "", "once", CODE_SAME);
    expect_change(scratch_path(scratch), "", "new", CODE_DIFFERS);
    expect_change(scratch_path(scratch), "", "twice", CODE_DIFFERS);
    scratch_free(scratch);
}

static void a_foreign_or_later_file_is_refused(UNUSED void **state)
{
    static const char *const rows[][2] = {{"{\"profduel_machine_code\": 2}", "format 2"},
                                          {"[]", "not written by profduel"},
                                          {"{\"profduel_mach", MACHINE_CODE_FILE}};
    struct scratch *scratch = NULL;

    assert_succeeds(scratch_new(&scratch, &err));
    for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
        write_document(scratch, rows[i][0]);
        assert_fails_with(
            machine_code_fill_facts(scratch_path(scratch), &(struct dataset){0}, NULL, &err),
            rows[i][1]);
    }
    scratch_free(scratch);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_format_is_still_read),
        cmocka_unit_test(the_greatest_change_among_symbols_counts),
        cmocka_unit_test(a_foreign_or_later_file_is_refused),
    };
    struct CMUnitTest builds[ARRAY_LEN(toolchains)];

    for (size_t i = 0; i < ARRAY_LEN(toolchains); i++)
        builds[i] = (struct CMUnitTest){.name = toolchains[i].label,
                                        .test_func = moved_code_is_told_from_other_code,
                                        .initial_state = &toolchains[i]};
    return cmocka_run_group_tests(tests, NULL, NULL) + cmocka_run_group_tests(builds, NULL, NULL);
}
