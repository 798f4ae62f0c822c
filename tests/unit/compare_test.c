/* What is blamed for a known change. Each story is told with several seeds. */
#include <stdio.h>

#include "stats/compare.h"
#include "tests/unit/synthetic.h"

enum { MOST_STACKS = 10, SEEDS = 5, BYSTANDERS = 20 };

struct story {
    const char *label;
    /* The verdict, then each finding but the doubtful ones, as kind:function[<origin][@label]. */
    const char *expected;
    struct planted stacks[MOST_STACKS];
    enum design design;
    size_t replicates;   /* 0: twenty */
    double others;       /* what the rest of the service is multiplied by; 0: 1 */
    double load;         /* the candidate's, as a part of the baseline's; 0: no request counts */
    const char *touched; /* a pattern */
    struct limit accept, tolerance;
};

/* What half the load does to system calls, and to code that each request visits briefly. */
#define COLD_WORK                                                                                  \
    {"main;serve;read;[kernel]", {1500, 2300}}, {"main;serve;headers;split", {60, 85}},            \
        {"main;serve;headers;fold", {60, 85}}, {"main;serve;headers;copy", {60, 85}},              \
        {"main;serve;headers;trim", {60, 85}},                                                     \
    {                                                                                              \
        "main;serve;headers;insert",                                                               \
        {                                                                                          \
            60, 85                                                                                 \
        }                                                                                          \
    }

static const struct story stories[] = {
    {"a slower function", "regression regression:parse", {{"main;serve;parse", {500, 700}}}},
    {"a faster function", "pass improvement:parse", {{"main;serve;parse", {900, 300}}}},
    {"a rise within the tolerance", "pass", {{"main;serve;parse", {500, 505}}}},
    {"a new function", "regression regression:audit", {{"main;serve;audit", {0, 100}}}},
    {"a removed function", "pass improvement:audit", {{"main;serve;audit", {300, 0}}}},
    {"recursion",
     "regression regression:walk",
     {{"main;serve;walk", {100, 150}},
      {"main;serve;walk;walk", {100, 150}},
      {"main;serve;walk;visit;walk", {100, 150}}}},
    {"two causes",
     "regression regression:sort regression:parse",
     {{"main;serve;parse", {500, 700}}, {"main;serve;sort", {300, 600}}}},
    {"two causes that make most of their caller",
     "regression regression:sort regression:parse",
     {{"main;api;parse", {400, 800}},
      {"main;api;sort", {600, 1200}},
      {"main;api;log", {300, 300}}}},
    {"a caller that uses shared callees more",
     "regression regression:report",
     {{"main;serve;report;query;step", {300, 400}},
      {"main;serve;report;query;escape", {150, 200}},
      {"main;serve;search;query;step", {400, 400}},
      {"main;serve;search;query;escape", {200, 200}}}},
    {"a big caller that calls one shared function more",
     "regression regression:report",
     {{"main;serve;report", {800, 800}},
      {"main;serve;report;copy", {50, 250}},
      {"main;serve;search;copy", {200, 200}}}},
    {"a shared function that got slower",
     "regression regression:escape",
     {{"main;serve;report;escape", {200, 300}},
      {"main;serve;search;escape", {200, 300}},
      {"main;serve;report", {300, 300}}}},
    {"an edited caller of a library",
     "regression regression:render",
     {{"main;serve;render", {200, 200}}, {"main;serve;render;fmt.Sprintf", {200, 400}}},
     .touched = "render"},
    {"an edited callee with over half of its caller's rise",
     "regression regression:rank regression:route",
     {{"main;serve;route;rank", {100, 300}}, {"main;serve;route", {100, 250}}},
     .touched = "rank"},
    {"the only caller of a library",
     "regression regression:render",
     {{"main;serve;render", {200, 200}},
      {"main;serve;render;fmt.Sprintf", {100, 200}},
      {"main;serve;render;fmt.Sprintf;fmt.doPrintf", {100, 200}}}},
    {"time that a profiler shifts within a framework",
     "pass suspect:net/http.handle improvement:net/http.wait",
     {{"net/http.serve;net/http.handle", {1000, 1600}},
      {"net/http.serve;net/http.wait", {1200, 600}}}},
    {"samples that land elsewhere in a loop of inlined library calls",
     "pass",
     {{"main;serve;tag;core::fold;core::next;core::copied", {150, 30}},
      {"main;serve;tag;core::fold;core::next;core::step;core::add", {30, 160}},
      {"main;serve;rank;core::step", {100, 100}},
      {"main;serve;rank", {3000, 3000}},
      {"main;serve;tag;core::fold;hash", {900, 900}}}},
    {"a dearer library call in place of a cheap one",
     "regression regression:tag",
     {{"main;serve;tag;core::copied", {150, 30}},
      {"main;serve;tag;core::fmt;core::pad", {30, 430}},
      {"main;serve;tag", {100, 100}}},
     .touched = "tag"},
    {"kernel and unnamed leaves",
     "regression regression:flush",
     {{"main;serve;flush;[kernel]", {200, 300}}, {"main;serve;flush;[libc.so.6]", {100, 150}}}},
    {"a thin rise in everything",
     "regression regression:",
     {{"main;serve;parse", {500, 530}}},
     .others = 1.06},
    {"a cause inside a rise of everything",
     "regression regression:etag regression:",
     {{"main;serve;etag", {50, 150}}},
     .others = 1.25},
    {"most of the service, several times dearer, that leaves the rest cold",
     "regression regression:pack regression:serve",
     {{"main;serve;pack", {150000, 550000}}},
     .others = 1.35},
    {"a caller that does all its work three times",
     "regression regression:report",
     {{"main;serve;report;pack", {2000, 6000}}, {"main;serve;report;title", {100, 300}}}},
    {"a rename",
     "pass moved:check<verify",
     {{"main;serve;verify", {500, 0}}, {"main;serve;check", {0, 500}}}},
    {"a rise hidden in a rename",
     "regression regression:check<verify moved:check<verify",
     {{"main;serve;verify", {500, 0}}, {"main;serve;check", {0, 750}}}},
    {"a renamed class",
     "pass moved:New.get<Old.get moved:New.load<Old.load",
     {{"main;serve;Old.get", {200, 0}},
      {"main;serve;Old.get;Old.load", {300, 0}},
      {"main;serve;New.get", {0, 200}},
      {"main;serve;New.get;New.load", {0, 300}}}},
    {"inlining",
     "pass moved:route<item",
     {{"main;serve;route", {50, 150}},
      {"main;serve;route;item", {100, 0}},
      {"main;serve;route;item;query", {400, 0}},
      {"main;serve;route;query", {0, 400}}}},
    {"extraction",
     "pass moved:header<parse",
     {{"main;serve;parse", {600, 200}}, {"main;serve;parse;header", {0, 400}}}},
    {"a function split in three",
     "pass moved:a<old moved:b<a moved:c<a",
     {{"main;serve;old", {900, 0}},
      {"main;serve;a", {0, 450}},
      {"main;serve;b", {0, 300}},
      {"main;serve;c", {0, 150}}}},
    {"a function renamed and called from elsewhere",
     "pass moved:order<rank",
     {{"main;serve;rank", {600, 0}},
      {"main;serve;route;order", {0, 600}},
      {"main;serve;route;item", {100, 100}}}},
    {"a tail call that is inlined",
     "pass moved:search<rank",
     {{"main;serve;rank", {600, 0}},
      {"main;serve;route;search", {100, 700}},
      {"main;serve;route;item", {100, 100}}}},
    {"a call that moved to another caller",
     "pass moved:route",
     {{"main;serve;before;auth", {400, 0}},
      {"main;serve;before", {100, 100}},
      {"main;serve;route;auth", {0, 400}},
      {"main;serve;route", {200, 200}}}},
    {"a new layer with work of its own",
     "regression regression:trace<main moved:trace<main",
     {{"main;api;get", {600, 0}}, {"main;trace;api;get", {0, 600}}, {"main;trace", {0, 150}}}},
    {"a JIT that inlines more often",
     "pass moved:parse",
     {{"main;serve;parse", {200, 500}}, {"main;serve;parse;next", {500, 200}}}},
    {"a JIT that inlines less often",
     "pass moved:next",
     {{"main;serve;parse", {500, 200}}, {"main;serve;parse;next", {200, 500}}}},
    {"a store's other node",
     "pass suspect:tiny",
     {{"main;serve;other", {150, 0}},
      {"main;serve;api;tiny", {20, 170}},
      {"main;serve;api", {300, 300}}},
     DESIGN_INDEPENDENT},
    {"an accepted rise",
     "pass accepted:parse",
     {{"main;serve;parse", {500, 700}}},
     .accept = {"parse", 0.45}},
    {"a rise beyond the accepted",
     "regression regression:parse",
     {{"main;serve;parse", {500, 900}}},
     .accept = {"parse", 0.25}},
    {"an accepted rise beside another",
     "regression regression:sort accepted:parse",
     {{"main;serve;parse", {500, 700}}, {"main;serve;sort", {300, 450}}},
     .accept = {"pa*", 0.45}},
    {"an accepted total",
     "pass accepted:",
     {{"main;serve;parse", {500, 530}}},
     .others = 1.06,
     .accept = {NULL, 0.08}},
    {"a wider tolerance", "pass", {{"main;serve;gc_mark", {500, 700}}}, .tolerance = {"gc_*", 0.6}},
    {"a wide tolerance for a caller",
     "regression regression:parse",
     {{"main;serve;parse", {500, 700}}},
     .tolerance = {"serve", 0.6}},
    {"one label that pays",
     "regression regression:render@rare",
     {{"main;serve;render", {4000, 4000}, .scatter = 0.1, .label = 1},
      {"main;serve;render", {30, 120}, .label = 2}}},
    {"four pairs", "inconclusive", {{"main;serve;parse", {500, 500}}}, .replicates = 4},
    {"one pair",
     "regression regression:parse",
     {{"main;serve;parse", {500, 1500}}},
     .replicates = 1},
    {"shares that only grew",
     "pass improvement:parse",
     {{"main;serve;parse", {3000, 600}}},
     DESIGN_INDEPENDENT},
    {"two causes among instances",
     "regression regression:sort regression:parse",
     {{"main;serve;parse", {400, 600}}, {"main;serve;sort", {600, 900}}},
     DESIGN_INDEPENDENT},
    {"a neighbour that slows the few functions that need the cache",
     "pass",
     {{"main;serve;seek", {400, 510}},
      {"main;serve;sort", {400, 490}},
      {"main;serve;fetch", {300, 380}},
      {"main;serve;probe", {300, 370}},
      {"main;serve;rank", {300, 360}}},
     DESIGN_INDEPENDENT},
    {"a busier scheduler",
     "pass suspect:runtime.sysmon",
     {{"runtime.mstart;runtime.sysmon", {30, 150}}},
     DESIGN_INDEPENDENT},
    {"a quieter canary", "pass", {COLD_WORK}, DESIGN_INDEPENDENT, .load = 0.5},
    {"the same costs at equal load",
     "regression regression:read regression:headers",
     {COLD_WORK},
     DESIGN_INDEPENDENT,
     .load = 1},
    {"a slower loop on a quieter canary",
     "regression regression:rank",
     {COLD_WORK, {"main;serve;rank", {750, 1050}}},
     DESIGN_INDEPENDENT,
     .others = 1.05,
     .load = 0.5},
    {"a quieter canary that is twice as dear",
     "regression regression:",
     {{"main;serve;rank", {750, 1500}}},
     DESIGN_INDEPENDENT,
     .others = 2,
     .load = 0.5},
    {"one profile a side",
     "regression regression:parse",
     {{"main;serve;parse", {600, 1300}}},
     DESIGN_ACROSS,
     1},
    {"a touched rise across",
     "regression regression:parse",
     {{"main;serve;parse", {300, 750}}},
     DESIGN_ACROSS,
     .touched = "parse"},
    {"an untouched rise across",
     "pass suspect:parse",
     {{"main;serve;parse", {200, 500}}},
     DESIGN_ACROSS,
     .touched = "sort"},
    {"system calls across", "pass", {{"main;serve;write;[kernel]", {200, 400}}}, DESIGN_ACROSS},
    {"mostly unnamed frames", "inconclusive", {{"[shop]", {9000, 9000}}}, DESIGN_INDEPENDENT},
    {"a baseline without symbols",
     "inconclusive suspect:parse",
     {{"[shop]", {3000, 0}}, {"main;serve;parse", {0, 3000}}},
     DESIGN_INDEPENDENT},
};

static void stage(struct synthetic *made, const struct story *story, uint64_t seed)
{
    static const char *labels[] = {"", "common", "rare"};
    size_t count = story->replicates ? story->replicates : 20;
    struct random random = {seed};

    synthetic_init(made, "cpu", "count");
    for (const struct planted *planted = story->stacks; planted->stack; planted++) {
        synthetic_add(made, *planted);
        if (planted->label) {
            made->dataset.label_values = labels;
            made->dataset.label_value_count = ARRAY_LEN(labels);
        }
    }
    for (int i = 0; i < BYSTANDERS; i++) {
        AUTO_FREE char *stack = xasprintf("main;serve;part%d;work%d", i % 4, i);
        double samples = 100 + 15 * i;

        synthetic_add(
            made, (struct planted){
                      stack, {samples, samples * (story->others > 0 ? story->others : 1)}, 0.01});
    }
    for (size_t i = 0; story->touched && i < made->dataset.function_count; i++)
        if (text_matches(story->touched, made->dataset.functions[i].name))
            made->facts[i] = (struct function_facts){ORIGIN_OWN, EDIT_FUNCTION};
    synthetic_record(made, &(struct conditions){{count, count}, story->load > 0, .drift = 0.05},
                     &random);
    for (size_t i = 0; i < count && story->load > 0; i++) {
        made->dataset.replicates[SIDE_BASELINE][i].duration_ns = llround(1e9 * story->load);
        made->dataset.replicates[SIDE_CANDIDATE][i].duration_ns = llround(1e9);
    }
}

static struct comparison hear(const struct story *story, const struct synthetic *made)
{
    struct policy policy = policy_default(story->design);
    struct comparison_input input = {story->design,         &made->dataset, &policy,
                                     FALSE_ALARM_RATE,      made->facts,    story->touched != NULL,
                                     .wants_overview = true};
    struct comparison comparison;

    policy.accepts = &story->accept;
    policy.accept_count = story->accept.limit > 0;
    policy.tolerances = &story->tolerance;
    policy.tolerance_count = story->tolerance.limit > 0;
    policy.resolution = story->design == DESIGN_PAIRED ? 0.03 : policy.resolution;
    assert_succeeds(compare_dataset(&input, &comparison, &err));
    return comparison;
}

static void retell(const struct comparison *comparison, const struct dataset *dataset,
                   struct buffer *out)
{
    buffer_add_text(out, verdict_names[verdict_of(comparison)]);
    for (size_t i = 0; i < comparison->finding_count; i++) {
        const struct finding *finding = &comparison->findings[i];
        uint32_t function = finding->subject.function;

        if (finding->wants_confirming)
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
    int wrong = 0;

    for (const struct story *story = stories; story < stories + ARRAY_LEN(stories); story++) {
        for (uint64_t seed = 1; seed <= SEEDS; seed++) {
            AUTO_BUFFER told = {0};
            struct synthetic made;

            stage(&made, story, seed);

            struct comparison comparison = hear(story, &made);

            retell(&comparison, &made.dataset, &told);
            if (!text_equal(told.data, story->expected)) {
                printf("%s: '%s', not '%s'\n", story->label, told.data, story->expected);
                wrong++;
            }
            comparison_release(&comparison);
            synthetic_release(&made);
        }
    }
    assert_int_equal(wrong, 0);
}

static void a_side_never_regresses_against_itself(UNUSED void **state)
{
    for (const struct story *story = stories; story < stories + ARRAY_LEN(stories); story++) {
        struct synthetic made;

        stage(&made, story, 1);
        made.dataset.replicates[SIDE_BASELINE] = made.dataset.replicates[SIDE_CANDIDATE];

        struct comparison comparison = hear(story, &made);

        assert_int_not_equal(verdict_of(&comparison), VERDICT_REGRESSION);
        assert_int_equal(comparison.finding_count, 0);
        comparison_release(&comparison);
        synthetic_release(&made);
    }
}

static void the_order_of_replicates_does_not_matter(UNUSED void **state)
{
    for (const struct story *story = stories; story < stories + ARRAY_LEN(stories); story++) {
        struct comparison judgements[2];
        AUTO_BUFFER before = {0};
        AUTO_BUFFER after = {0};
        struct synthetic made;

        stage(&made, story, 1);
        judgements[0] = hear(story, &made);
        for (int side = 0; side < SIDE_COUNT; side++) {
            struct replicate *first = made.dataset.replicates[side];

            for (struct replicate *last = first + made.dataset.replicate_count[side] - 1;
                 first < last; first++, last--) {
                struct replicate kept = *first;

                *first = *last;
                *last = kept;
            }
        }
        judgements[1] = hear(story, &made);
        retell(&judgements[0], &made.dataset, &before);
        retell(&judgements[1], &made.dataset, &after);
        assert_string_equal(before.data, after.data);
        assert_true(fabs(judgements[0].detectable - judgements[1].detectable) < 1e-6);
        comparison_release(&judgements[0]);
        comparison_release(&judgements[1]);
        synthetic_release(&made);
    }
}

static void swapping_the_sides_mirrors_a_finding(UNUSED void **state)
{
    for (enum design design = DESIGN_PAIRED; design <= DESIGN_ACROSS; design++) {
        struct story story = {.stacks = {{"main;serve;parse", {500, 1500}}}, design};
        struct synthetic made;

        stage(&made, &story, 1);

        struct comparison forth = hear(&story, &made);
        struct replicate *baseline = made.dataset.replicates[SIDE_BASELINE];

        made.dataset.replicates[SIDE_BASELINE] = made.dataset.replicates[SIDE_CANDIDATE];
        made.dataset.replicates[SIDE_CANDIDATE] = baseline;

        struct comparison back = hear(&story, &made);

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

    stage(&made, &stories[0], 1);

    struct comparison comparison = hear(&stories[0], &made);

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

static double q_of_first(const struct synthetic *made, const char *edited_name)
{
    uint32_t edited = intern_find_text(&made->names, edited_name);
    struct policy policy = policy_default(DESIGN_PAIRED);
    struct comparison_input input = {DESIGN_PAIRED, &made->dataset, &policy, FALSE_ALARM_RATE,
                                     made->facts};
    struct comparison comparison;

    made->facts[edited].edit = EDIT_FUNCTION;
    assert_succeeds(compare_dataset(&input, &comparison, &err));
    require(comparison.finding_count > 0);

    double q = comparison.findings->q;

    made->facts[edited].edit = EDIT_NONE;
    comparison_release(&comparison);
    return q;
}

static void an_edited_file_takes_part_of_the_others_rate(UNUSED void **state)
{
    struct synthetic made;

    stage(&made, &stories[0], 1);

    double usual = q_of_first(&made, "work0");

    assert_true(q_of_first(&made, "parse") < usual / 3);
    assert_in_range(llround(100 * q_of_first(&made, "work19") / usual), 101, 200);
    synthetic_release(&made);
}

static void a_large_rise_does_not_inflate_the_smallest_visible_one(UNUSED void **state)
{
    static const struct story tripled = {.stacks = {{"main;serve;pack", {50000, 160000}}}};
    struct synthetic made;

    stage(&made, &tripled, 1);

    struct comparison comparison = hear(&tripled, &made);

    assert_true(comparison.detectable < 0.02);
    comparison_release(&comparison);
    synthetic_release(&made);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_change_gets_its_verdict_and_its_cause),
        cmocka_unit_test(a_side_never_regresses_against_itself),
        cmocka_unit_test(the_order_of_replicates_does_not_matter),
        cmocka_unit_test(an_edited_file_takes_part_of_the_others_rate),
        cmocka_unit_test(a_large_rise_does_not_inflate_the_smallest_visible_one),
        cmocka_unit_test(swapping_the_sides_mirrors_a_finding),
        cmocka_unit_test(the_flame_graph_keeps_each_sides_cost),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
