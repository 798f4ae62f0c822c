/* What is blamed for a known change. Each case runs with several seeds. */
#include <stdio.h>

#include "stats/compare.h"
#include "stats/test/hypothesis.h"
#include "tests/unit/change_cases.h"

enum { SEEDS = 5, BYSTANDERS = 20 };

static bool matches(const char *pattern, const char *text)
{
    return pattern && text_matches(pattern, text);
}

/* One pair without noise, in which only the counted stacks differ. */
static struct dataset count_instructions(const struct synthetic *made, const char *counted,
                                         struct arena *arena)
{
    struct dataset counts = made->dataset;

    for (int side = 0; side < SIDE_COUNT; side++) {
        struct replicate *replicate = arena_alloc(arena, 1, sizeof(*replicate));

        replicate->costs = arena_alloc(arena, made->count, sizeof(*replicate->costs));
        for (size_t i = 0; i < made->count; i++) {
            const struct planted *planted = &made->stacks[i];
            double value =
                planted->samples[matches(counted, planted->stack) ? side : SIDE_BASELINE];

            replicate->costs[replicate->cost_count++] =
                (struct dataset_cost){made->nodes[i], 0, value};
            replicate->total += value;
        }
        counts.replicates[side] = replicate;
        counts.replicate_count[side] = 1;
    }
    return counts;
}

static void record_case(struct synthetic *made, const struct change_case *row, uint64_t seed)
{
    static const char *labels[] = {"", "common", "rare"};
    size_t count = row->replicates ? row->replicates : 20;
    struct random random = {seed};

    synthetic_init(made, "cpu", "count");
    for (const struct planted *planted = row->stacks; planted->stack; planted++) {
        synthetic_add(made, *planted);
        if (planted->label) {
            made->dataset.label_values = labels;
            made->dataset.label_value_count = ARRAY_LEN(labels);
        }
    }
    for (int i = 0; i < BYSTANDERS; i++) {
        AUTO_FREE char *stack = xasprintf("main;serve;part%d;work%d", i % 4, i);
        double samples = 100 + 15 * i;

        synthetic_add(made,
                      (struct planted){arena_strdup(&made->texts, stack),
                                       {samples, samples * (row->others > 0 ? row->others : 1)},
                                       0.01});
    }
    for (size_t i = 0; i < made->dataset.function_count; i++) {
        const char *name = made->dataset.functions[i].name;

        if (matches(row->library, name))
            made->facts[i].origin = ORIGIN_LIBRARY;
        if (matches(row->moved, name))
            made->facts[i].code = CODE_MOVED;
        if (matches(row->edited, name))
            made->facts[i] = (struct function_facts){ORIGIN_OWN, EDIT_FUNCTION};
    }
    synthetic_record(made, &(struct conditions){{count, count}, row->load > 0, .drift = 0.05},
                     &random);
    for (size_t i = 0; i < count && row->load > 0; i++) {
        made->dataset.replicates[SIDE_BASELINE][i].duration_ns = llround(1e9 * row->load);
        made->dataset.replicates[SIDE_CANDIDATE][i].duration_ns = llround(1e9);
    }
}

static struct comparison compare_with(const struct change_case *row, const struct synthetic *made,
                                      bool is_decision_only)
{
    struct policy policy = policy_default(row->design);
    struct comparison_input input = {row->design,
                                     &made->dataset,
                                     &policy,
                                     FALSE_ALARM_RATE,
                                     made->facts,
                                     row->edited != NULL,
                                     .is_decision_only = is_decision_only,
                                     .wants_overview = true};
    struct arena arena = {0};
    struct dataset counts = count_instructions(made, row->counted, &arena);
    struct comparison comparison;

    input.counts = row->counted ? &counts : NULL;
    policy.accepts = &row->accept;
    policy.accept_count = row->accept.pattern || row->accept.limit > 0;
    policy.tolerances = &row->tolerance;
    policy.tolerance_count = row->tolerance.limit > 0;
    assert_succeeds(compare_dataset(&input, &comparison, &err));
    arena_release(&arena);
    return comparison;
}

static struct comparison compare_case(const struct change_case *row, const struct synthetic *made)
{
    return compare_with(row, made, false);
}

static bool is_uncertain(const struct finding *finding)
{
    return finding->kind == FINDING_SUSPECT && !finding->exemption;
}

static bool has_finding(const struct comparison *comparison,
                        bool (*is_such)(const struct finding *))
{
    for (size_t i = 0; i < comparison->finding_count; i++)
        if (is_such(&comparison->findings[i]))
            return true;
    return false;
}

static void summarize(const struct comparison *comparison, const struct dataset *dataset,
                      struct buffer *out)
{
    buffer_add_text(out, verdict_names[verdict_of(comparison)]);
    for (size_t i = 0; i < comparison->finding_count; i++) {
        const struct finding *finding = &comparison->findings[i];
        uint32_t function = finding->subject.function;

        if (is_uncertain(finding))
            continue;
        buffer_printf(out, " %s:%s", finding_kind_names[finding->kind],
                      function == NO_FUNCTION ? "" : dataset->functions[function].name);
        if (finding->moved_from != NO_FUNCTION)
            buffer_printf(out, "<%s", dataset->functions[finding->moved_from].name);
        if (finding->label)
            buffer_printf(out, "@%s", dataset->label_values[finding->label]);
    }
}

static void each_change_gets_its_verdict_and_its_cause(UNUSED void **state)
{
    int wrong = 0, runs = 0, with_suspects = 0;

    for (const struct change_case *row = cases; row < cases + ARRAY_LEN(cases); row++) {
        for (uint64_t seed = 1; seed <= SEEDS; seed++) {
            AUTO_BUFFER summary = {0};
            struct synthetic made;

            record_case(&made, row, seed);

            struct comparison comparison = compare_case(row, &made);

            summarize(&comparison, &made.dataset, &summary);
            if (!text_matches(row->expected, summary.data)) {
                printf("%s: '%s', not '%s'\n", row->label, summary.data, row->expected);
                wrong++;
            }
            runs++;
            with_suspects += has_finding(&comparison, is_uncertain);
            comparison_release(&comparison);
            synthetic_release(&made);
        }
    }
    assert_int_equal(wrong, 0);
    assert_true(with_suspects <= SUSPECT_RATE * runs);
}

static void a_build_never_regresses_against_another_recording_of_itself(UNUSED void **state)
{
    for (const struct change_case *row = cases; row < cases + ARRAY_LEN(cases); row++) {
        struct change_case unchanged = *row;
        struct synthetic made;

        unchanged.others = 1;
        for (struct planted *planted = unchanged.stacks; planted->stack; planted++)
            planted->samples[SIDE_BASELINE] = planted->samples[SIDE_CANDIDATE];
        record_case(&made, &unchanged, 1 + (uint64_t)(row - cases));

        struct comparison comparison = compare_case(&unchanged, &made);

        assert_int_not_equal(verdict_of(&comparison), VERDICT_REGRESSION);
        comparison_release(&comparison);
        synthetic_release(&made);
    }
}

static bool is_regression(const struct finding *finding)
{
    return finding->kind == FINDING_REGRESSION;
}

static bool is_regression_that_may_be_none(const struct finding *finding)
{
    return is_regression(finding) && finding->estimate.low <= 0;
}

/* Each case again with its costs, edits and rounds drawn at random, so that many lie near a limit.
 */
static struct change_case vary(const struct change_case *row, struct random *random)
{
    static const char *const patterns[] = {NULL, "other", "*e", "*r*", "*"};
    struct change_case varied = *row;

    for (struct planted *planted = varied.stacks; planted->stack; planted++)
        planted->samples[SIDE_CANDIDATE] +=
            random_fraction(random) *
            (planted->samples[SIDE_BASELINE] - planted->samples[SIDE_CANDIDATE]);
    varied.replicates = 3 + random_below(random, 15);
    varied.edited = patterns[random_below(random, ARRAY_LEN(patterns))];
    varied.moved = patterns[random_below(random, ARRAY_LEN(patterns))];
    varied.counted = patterns[random_below(random, ARRAY_LEN(patterns))];
    return varied;
}

static void attribution_changes_no_verdict_and_explains_each_failure(UNUSED void **state)
{
    enum { VARIATIONS = 12 };
    size_t verdicts[VERDICT_INCONCLUSIVE + 1] = {0};
    struct random random = {7};

    for (size_t i = 0; i < VARIATIONS * ARRAY_LEN(cases); i++) {
        struct change_case row = vary(&cases[i / VARIATIONS], &random);
        struct synthetic made;

        record_case(&made, &row, i + 1);

        struct comparison with = compare_with(&row, &made, false);
        struct comparison without = compare_with(&row, &made, true);

        assert_int_equal(with.decision.kind, without.decision.kind);
        assert_int_equal(with.may_stop, without.may_stop);
        assert_int_equal(with.suspects.count, without.suspects.count);
        assert_int_equal(without.finding_count, 0);
        assert_int_equal(has_finding(&with, is_regression),
                         verdict_of(&with) == VERDICT_REGRESSION);
        assert_false(has_finding(&with, is_regression_that_may_be_none));
        verdicts[verdict_of(&with)]++;
        comparison_release(&with);
        comparison_release(&without);
        synthetic_release(&made);
    }
    for (size_t verdict = 0; verdict < ARRAY_LEN(verdicts); verdict++)
        assert_true(verdicts[verdict] > ARRAY_LEN(cases));
}

static void no_number_of_moves_hides_a_regression(UNUSED void **state)
{
    struct random random = {1};
    struct synthetic made;

    record_case(&made, &(struct change_case){.stacks = {{"main;serve;etag", {200, 400}}}}, 1);
    for (int i = 0; i < 40; i++) {
        synthetic_add(
            &made, (struct planted){arena_printf(&made.texts, "main;serve;p%d", i), {400, 1600}});
        synthetic_add(&made, (struct planted){arena_printf(&made.texts, "main;serve;p%d;n%d", i, i),
                                              {1600, 400}});
    }
    synthetic_record(&made, &(struct conditions){{10, 10}}, &random);

    struct comparison comparison = compare_case(&cases[0], &made);

    assert_int_equal(verdict_of(&comparison), VERDICT_REGRESSION);
    assert_int_equal(comparison.findings->subject.function, intern_find_text(&made.names, "etag"));
    comparison_release(&comparison);
    synthetic_release(&made);
}

static void a_finding_has_the_q_of_the_function_that_it_names(UNUSED void **state)
{
    static const struct change_case row = {.stacks = {{"main;serve;report", {800, 800}},
                                                      {"main;serve;report;copy", {50, 250}},
                                                      {"main;serve;search;copy", {200, 200}}}};
    struct synthetic made;

    record_case(&made, &row, 1);

    struct comparison comparison = compare_case(&row, &made);
    struct policy policy = policy_default(DESIGN_PAIRED);
    struct comparison_input input = {DESIGN_PAIRED, &made.dataset, &policy, FALSE_ALARM_RATE};
    struct subject named = comparison.findings->subject;
    AUTO_STRLIST warnings = {0};
    struct model model;
    struct test_family family;

    assert_int_equal(named.function, intern_find_text(&made.names, "report"));
    assert_succeeds(model_init(&model, &input, &warnings, &err));
    family_init(&family, &model, RISE);
    assert_true(comparison.findings->q ==
                test_function(&family, named, &model.by_function[named.function][named.measure]).q);
    family_release(&family);
    model_release(&model);
    comparison_release(&comparison);
    synthetic_release(&made);
}

/* Else a function that is high by chance would give itself more of the rate. */
static void weights_do_not_follow_the_tested_side(UNUSED void **state)
{
    double shares[2];

    for (int i = 0; i < 2; i++) {
        struct policy policy = policy_default(DESIGN_PAIRED);
        AUTO_STRLIST warnings = {0};
        struct synthetic made;
        struct model model;
        struct test_family family;

        record_case(&made, &cases[0], 1);

        struct comparison_input input = {DESIGN_PAIRED, &made.dataset, &policy, FALSE_ALARM_RATE};

        assert_succeeds(model_init(&model, &input, &warnings, &err));
        for (int measure = 0; measure < FUNCTION_MEASURES; measure++)
            model.by_function[intern_find_text(&made.names, "work3")][measure].mean =
                (struct costs){{200 - 100 * i, 200 + 100 * i}};
        family_init(&family, &model, RISE);
        shares[i] = family.share;
        family_release(&family);
        model_release(&model);
        synthetic_release(&made);
    }
    assert_true(shares[0] == shares[1]);
}

static void the_order_of_replicates_does_not_matter(UNUSED void **state)
{
    for (const struct change_case *row = cases; row < cases + ARRAY_LEN(cases); row++) {
        struct comparison comparisons[2];
        AUTO_BUFFER before = {0};
        AUTO_BUFFER after = {0};
        struct synthetic made;

        record_case(&made, row, 1);
        comparisons[0] = compare_case(row, &made);
        for (int side = 0; side < SIDE_COUNT; side++) {
            struct replicate *first = made.dataset.replicates[side];

            for (struct replicate *last = first + made.dataset.replicate_count[side] - 1;
                 first < last; first++, last--) {
                struct replicate kept = *first;

                *first = *last;
                *last = kept;
            }
        }
        comparisons[1] = compare_case(row, &made);
        summarize(&comparisons[0], &made.dataset, &before);
        summarize(&comparisons[1], &made.dataset, &after);
        assert_string_equal(before.data, after.data);
        assert_true(fabs(comparisons[0].detectable - comparisons[1].detectable) < 1e-6);
        comparison_release(&comparisons[0]);
        comparison_release(&comparisons[1]);
        synthetic_release(&made);
    }
}

static void swapping_the_sides_mirrors_a_finding(UNUSED void **state)
{
    for (enum design design = DESIGN_PAIRED; design <= DESIGN_ACROSS; design++) {
        struct change_case row = {.stacks = {{"main;serve;parse", {500, 1500}}}, design};
        struct synthetic made;

        record_case(&made, &row, 1);

        struct comparison forth = compare_case(&row, &made);
        struct replicate *baseline = made.dataset.replicates[SIDE_BASELINE];

        made.dataset.replicates[SIDE_BASELINE] = made.dataset.replicates[SIDE_CANDIDATE];
        made.dataset.replicates[SIDE_CANDIDATE] = baseline;

        struct comparison back = compare_case(&row, &made);

        require(forth.finding_count == 1 && back.finding_count == 1);
        assert_int_equal(back.findings->kind, FINDING_IMPROVEMENT);
        assert_int_equal(back.findings->subject.function, forth.findings->subject.function);
        assert_true(
            fabs((1 + forth.findings->estimate.change) * (1 + back.findings->estimate.change) - 1) <
            1e-6);
        comparison_release(&forth);
        comparison_release(&back);
        synthetic_release(&made);
    }
}

static void the_flame_graph_keeps_each_sides_cost(UNUSED void **state)
{
    struct synthetic made;

    record_case(&made, &cases[0], 1);

    struct comparison comparison = compare_case(&cases[0], &made);

    for (int side = 0; side < SIDE_COUNT; side++) {
        double sum = 0;

        for (size_t i = 0; i < comparison.flame_count; i++) {
            assert_true(comparison.flame[i].parent < (int32_t)i);
            sum += comparison.flame[i].self[side];
        }
        assert_true(fabs(sum / comparison.cost[side] - 1) < 1e-4);
    }
    comparison_release(&comparison);
    synthetic_release(&made);
}

static double q_of_first(const struct synthetic *made, const char *edited_name,
                         enum edit_scope edit)
{
    uint32_t edited = intern_find_text(&made->names, edited_name);
    struct policy policy = policy_default(DESIGN_PAIRED);
    struct comparison_input input = {DESIGN_PAIRED, &made->dataset, &policy, FALSE_ALARM_RATE,
                                     made->facts};
    struct comparison comparison;

    made->facts[edited].edit = edit;
    assert_succeeds(compare_dataset(&input, &comparison, &err));
    require(comparison.finding_count > 0);

    double q = comparison.findings->q;

    made->facts[edited].edit = EDIT_NONE;
    comparison_release(&comparison);
    return q;
}

static void an_edited_function_takes_part_of_the_others_rate(UNUSED void **state)
{
    struct synthetic made;

    record_case(&made, &cases[0], 1);

    double usual = q_of_first(&made, "parse", EDIT_NONE);

    assert_true(q_of_first(&made, "parse", EDIT_FUNCTION) < usual / 3);
    assert_in_range(llround(100 * q_of_first(&made, "work19", EDIT_FUNCTION) / usual), 101, 200);
    synthetic_release(&made);
}

static void a_large_rise_does_not_inflate_the_smallest_visible_one(UNUSED void **state)
{
    static const struct change_case tripled = {.stacks = {{"main;serve;pack", {50000, 160000}}}};
    struct synthetic made;

    record_case(&made, &tripled, 1);

    struct comparison comparison = compare_case(&tripled, &made);

    assert_true(comparison.detectable < 0.02);
    comparison_release(&comparison);
    synthetic_release(&made);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_change_gets_its_verdict_and_its_cause),
        cmocka_unit_test(a_build_never_regresses_against_another_recording_of_itself),
        cmocka_unit_test(attribution_changes_no_verdict_and_explains_each_failure),
        cmocka_unit_test(no_number_of_moves_hides_a_regression),
        cmocka_unit_test(a_finding_has_the_q_of_the_function_that_it_names),
        cmocka_unit_test(weights_do_not_follow_the_tested_side),
        cmocka_unit_test(the_order_of_replicates_does_not_matter),
        cmocka_unit_test(an_edited_function_takes_part_of_the_others_rate),
        cmocka_unit_test(a_large_rise_does_not_inflate_the_smallest_visible_one),
        cmocka_unit_test(swapping_the_sides_mirrors_a_finding),
        cmocka_unit_test(the_flame_graph_keeps_each_sides_cost),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
