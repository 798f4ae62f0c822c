#include "record/stack/unwind.h"

#include "record/sampler/cpu_total.h"
#include "record/stack/splice.h"
#include "record/stack/stack_counts.h"
#include "tests/unit/check.h"

enum { PID = INT32_MAX, CODE = 0x1000, CODE_END = 0x2000, STACK = 0x8000, WORD = 8 };

/* Three frames of generated code, each a saved frame pointer and a return address. */
static const uint64_t frames[] = {STACK + 2 * WORD, CODE + 0x21, STACK + 4 * WORD,
                                  CODE + 0x31,      0,           CODE + 0x41};
static const uint64_t chain[] = {CODE + 0x21, CODE + 0x31, CODE + 0x41};

static struct code_map *generated_code(void)
{
    struct code_map *code = code_map_new(NULL);

    code_map_add(code, PID, &(struct mapped_code){CODE, CODE_END, .path = "//anon"});
    return code;
}

static void a_stack_is_followed_as_far_as_it_is_known(UNUSED void **state)
{
    static const struct {
        const char *label;
        uint64_t pc, fp;
        size_t copied_words, chain_length;
        bool chain_is_cut;
        size_t depth;
        enum stack_end end;
    } rows[] = {
        {"all copied", CODE + 0x10, STACK, 6, 0, false, 4, STACK_WHOLE},
        {"copy ends", CODE + 0x10, STACK, 2, 0, false, 2, STACK_CUT},
        {"chain leads on", CODE + 0x10, STACK, 2, 3, false, 4, STACK_WHOLE},
        {"chain alone", CODE + 0x10, STACK, 0, 3, false, 4, STACK_WHOLE},
        {"chain ends too", CODE + 0x10, STACK, 2, 2, true, 3, STACK_CUT},
        {"wild frame pointer", CODE + 0x10, UINT64_MAX - 3, 6, 0, false, 1, STACK_CUT},
        {"outside all code", CODE_END, STACK, 6, 0, false, 0, STACK_LEFT_CODE},
    };
    struct code_map *code = generated_code();

    for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
        struct stack_memory memory = {STACK, (const void *)frames, rows[i].copied_words * WORD};
        struct thread_state thread = {
            PID, {{0}}, &memory, chain, rows[i].chain_length, rows[i].chain_is_cut};
        struct raw_stack stack;

        registers_set(&thread.registers, REGISTER_PC, rows[i].pc);
        registers_set(&thread.registers, REGISTER_SP, STACK);
        registers_set(&thread.registers, REGISTER_FP, rows[i].fp);
        unwind(code, &thread, &stack);
        if (stack.depth != rows[i].depth || stack.end != rows[i].end)
            fail_msg("%s: %zu frames, end %d", rows[i].label, stack.depth, stack.end);
        for (size_t level = 0; level < stack.depth; level++)
            assert_int_equal(stack.frames[level].address, CODE + 0x10 * (level + 1));
    }
    code_map_free(code);
}

/* Three whole stacks and a cut one, of 10 ns each. */
static struct profile *sampled_profile(void)
{
    struct code_map *code = generated_code();
    struct stack_counts *counts = stack_counts_new();
    struct raw_stack stack = {.frames = {address_space_find(code_map_space(code, PID), CODE)},
                              .depth = 1};

    stack_counts_add(counts, &stack, false, 1);
    stack_counts_repeat(counts, stack_counts_find(counts, &stack, false), 1);
    stack.frames[0].address++;
    stack_counts_add(counts, &stack, false, 1);
    stack.end = STACK_CUT;
    stack_counts_add(counts, &stack, false, 1);

    struct profile *profile =
        stack_counts_to_profile(counts, code, &(struct counts_terms){"cpu", 10, 10});

    stack_counts_free(counts);
    code_map_free(code);
    return profile;
}

static void stacks_with_equal_names_merge_and_cut_ones_are_counted(UNUSED void **state)
{
    struct profile *profile = sampled_profile();

    assert_int_equal(profile->sample_count, 2);
    assert_int_equal(profile->values[0], 3);
    assert_int_equal(profile->origin.cut_stacks, 1);
    profile_free(profile);
}

static void the_total_follows_the_kernels_charge(UNUSED void **state)
{
    static const struct {
        const char *label;
        void (*adjust)(struct profile *profile, double charged_ns);
        double charged_ns, total_ns, first_stack_ns;
    } rows[] = {
        {"the rest is the kernel's", cpu_total_fill, 100, 100, 30},
        {"stolen time is taken off", cpu_total_fill, 32, 32, 24},
        {"a charge that lost processes is ignored", cpu_total_fill, 4, 40, 30},
        {"shares are scaled up", cpu_total_scale, 80, 80, 60},
    };

    for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
        struct profile *profile = sampled_profile();

        print_message("%s\n", rows[i].label);
        rows[i].adjust(profile, rows[i].charged_ns);
        assert_float_equal(profile_total(profile, 1), rows[i].total_ns, 1e-3);
        assert_float_equal(profile->values[1], rows[i].first_stack_ns, 1e-3);
        assert_int_equal(profile_total(profile, 0), 4);
        profile_free(profile);
    }
}

static void a_stack_with_a_gap_gets_callers_in_proportion(UNUSED void **state)
{
    enum { CUT, OFTEN, SELDOM, BUFFERED, LEAF, UNSEEN, NAMES, DRAWS = 1000 };
    static const char *const names[NAMES] = {PROFILE_CUT_FRAME, "often", "seldom",
                                             "buffered",        "leaf",  "unseen"};
    struct profile *profile = profile_new();
    size_t from_often = 0;

    profile_add_type(profile, "samples", "count");
    for (size_t i = 0; i < NAMES; i++)
        profile_add_frame(profile, (struct profile_frame){profile_add_function(
                                       profile, &(struct profile_function){names[i]})});
    *profile_add_sample(profile, (const uint32_t[]){OFTEN, BUFFERED}, 2, 0) = 30;
    *profile_add_sample(profile, (const uint32_t[]){SELDOM, BUFFERED}, 2, 0) = 10;
    *profile_add_sample(profile, (const uint32_t[]){CUT, UNSEEN, BUFFERED}, 3, 0) = 99;

    struct splicer splicer = {profile, profile->sample_count};

    for (int i = 0; i < DRAWS; i++) {
        struct named_stack stack = splicer_complete(
            &splicer, (struct named_stack){(const uint32_t[]){CUT, BUFFERED, LEAF}, 3, true});

        assert_false(stack.is_cut);
        assert_int_equal(stack.depth, 3);
        assert_int_equal(stack.frames[2], LEAF);
        from_often += stack.frames[0] == OFTEN;
    }
    assert_in_range(from_often, 700, 800);
    assert_true(
        splicer_complete(&splicer, (struct named_stack){(const uint32_t[]){CUT, UNSEEN}, 2, true})
            .is_cut);
    splicer_release(&splicer);
    profile_free(profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stack_is_followed_as_far_as_it_is_known),
        cmocka_unit_test(stacks_with_equal_names_merge_and_cut_ones_are_counted),
        cmocka_unit_test(a_stack_with_a_gap_gets_callers_in_proportion),
        cmocka_unit_test(the_total_follows_the_kernels_charge),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
