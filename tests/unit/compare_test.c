/* What is blamed for a known change. Each case runs with several seeds. */
#include <stdio.h>

#include "stats/compare.h"
#include "stats/test/hypothesis.h"
#include "tests/unit/synthetic.h"

enum { MOST_STACKS = 10, SEEDS = 5, BYSTANDERS = 20 };

struct change_case {
    const char *label;
    /* The verdict, then each finding that is certain, as kind:function[<origin][@label]. */
    const char *expected;
    struct planted stacks[MOST_STACKS];
    enum design design;
    size_t replicates;  /* 0: twenty */
    double others;      /* what the rest of the service is multiplied by; 0: 1 */
    double load;        /* the candidate's, as a part of the baseline's; 0: no request counts */
    const char *edited; /* a pattern */
    struct limit accept, tolerance;
    const char *library; /* a pattern for what is not the repository's */
    const char *moved;   /* and for the same instructions at a new address */
    const char *counted; /* NULL: no counts; else the stacks whose instructions follow time */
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

static const struct change_case cases[] = {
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
     .edited = "render"},
    {"an edited callee with over half of its caller's rise",
     "regression regression:rank regression:route",
     {{"main;serve;route;rank", {100, 300}}, {"main;serve;route", {100, 250}}},
     .edited = "rank"},
    {"the only caller of a library",
     "regression regression:render",
     {{"main;serve;render", {200, 200}},
      {"main;serve;render;fmt.Sprintf", {100, 200}},
      {"main;serve;render;fmt.Sprintf;fmt.doPrintf", {100, 200}}}},
    {"time that a profiler shifts within a framework",
     "pass moved:net/http.handle",
     {{"net/http.serve;net/http.handle", {1000, 1600}},
      {"net/http.serve;net/http.wait", {1200, 600}}}},
    {"samples that land elsewhere in a loop of inlined library calls",
     "pass",
     {{"main;serve;tag;core::fold;core::next;core::copied", {150, 30}},
      {"main;serve;tag;core::fold;core::next;core::step;core::add", {30, 160}},
      {"main;serve;rank;core::step", {100, 100}},
      {"main;serve;rank", {3000, 3000}},
      {"main;serve;tag;core::fold;hash", {900, 900}}}},
    {"a costlier library call in place of a cheap one",
     "regression regression:tag",
     {{"main;serve;tag;core::copied", {150, 30}},
      {"main;serve;tag;core::fmt;core::pad", {30, 430}},
      {"main;serve;tag", {100, 100}}},
     .edited = "tag"},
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
    {"most of the service, several times costlier, that leaves the rest cold",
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
     "regression *regression:",
     {COLD_WORK},
     DESIGN_INDEPENDENT,
     .load = 1},
    {"a slower loop on a quieter canary",
     "regression regression:rank",
     {COLD_WORK, {"main;serve;rank", {750, 1050}}},
     DESIGN_INDEPENDENT,
     .others = 1.05,
     .load = 0.5},
    {"a quieter canary that is twice as costly",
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
    {"a edited rise across",
     "regression regression:parse",
     {{"main;serve;parse", {300, 750}}},
     DESIGN_ACROSS,
     .edited = "parse"},
    {"an unedited rise across",
     "pass suspect:parse",
     {{"main;serve;parse", {200, 500}}},
     DESIGN_ACROSS,
     .edited = "sort"},
    {"system calls across", "pass", {{"main;serve;write;[kernel]", {200, 400}}}, DESIGN_ACROSS},
    {"mostly unnamed frames", "inconclusive", {{"[shop]", {9000, 9000}}}, DESIGN_INDEPENDENT},
    {"a baseline without symbols",
     "inconclusive suspect:parse",
     {{"[shop]", {3000, 0}}, {"main;serve;parse", {0, 3000}}},
     DESIGN_INDEPENDENT},
    {"most of the service at a third of its share",
     "inconclusive*",
     {{"main;serve;parse", {20000, 3000}}},
     DESIGN_INDEPENDENT},
    {"a package of the JVM's that is named like one of Go's",
     "regression regression:io.acme.Pricing.quote improvement:cleanup",
     {{"main;serve;io.acme.Pricing.quote", {400, 800}}, {"main;other;cleanup", {800, 400}}}},
    {"a new function whose trailer accepts nothing",
     "regression regression:audit",
     {{"main;serve;audit", {0, 500}}},
     .accept = {"audit", 0}},
    {"a new function within its trailer",
     "pass accepted:audit",
     {{"main;serve;audit", {0, 500}}},
     .accept = {"audit", 0.11}},
    {"a caller within its tolerance, whose callee is not",
     "regression regression:copy",
     {{"main;serve;report", {40000, 40000}},
      {"main;serve;report;copy", {200, 1000}},
      {"main;serve;search;copy", {600, 600}}}},
    {"a caller that loses only half of what its callee gains",
     "regression regression:f*",
     {{"main;serve;h", {900, 600}}, {"main;serve;h;f", {1000, 1600}}}},
    {"a cheaper way with a new helper",
     "pass improvement:* moved:until",
     {{"main;serve;tag;match", {1500, 0}},
      {"main;serve;tag;until", {0, 100}},
      {"main;serve;tag", {100, 100}}},
     .edited = "tag"},
    {"an index that pays for itself",
     "pass improvement:scan moved:index",
     {{"main;serve;query;index", {100, 300}}, {"main;serve;query;scan", {1200, 200}}},
     .edited = "index"},
    {"a speed-up beside an unrelated rise",
     "regression regression:parse improvement:sort",
     {{"main;serve;parse", {500, 700}}, {"main;serve;sort", {1200, 200}}},
     .edited = "parse"},
    {"work that moves between two edited functions",
     "pass moved:scan_line",
     {{"main;serve;scan_line", {500, 800}}, {"main;serve;store_line", {500, 200}}},
     .edited = "*_line"},
    {"an edited speed-up beside an edited rise",
     "regression regression:scan_line improvement:store_line",
     {{"main;serve;scan_line", {500, 700}}, {"main;serve;store_line", {1200, 200}}},
     .edited = "*_line"},
    {"an edited caller whose distant callee doubles, beside a larger speed-up",
     "regression regression:orders improvement:sort",
     {{"main;serve;orders;render;escape", {300, 600}},
      {"main;serve;orders;render", {100, 100}},
      {"main;serve;sort", {1200, 200}}},
     .edited = "orders"},
    {"an edit of main, which relates no handlers",
     "regression regression:escape improvement:sort",
     {{"main;serve;escape", {150, 450}}, {"main;serve;sort", {1200, 200}}},
     .edited = "main",
     .counted = "*"},
    {"a large speed-up with a costlier set-up",
     "pass improvement:* moved:setup",
     {{"main;parse;s_scan", {15000, 3000}}, {"main;parse;setup", {200, 500}}},
     .edited = "s*"},
    {"moved code that doubles far below an edit",
     "inconclusive suspect:find",
     {{"main;serve;head;a;b;find", {25, 55}}, {"main;serve;head;a;b", {30, 30}}},
     .edited = "head",
     .moved = "find"},
    {"moved code that triples after an edit that was not sampled",
     "inconclusive suspect:escape",
     {{"main;serve;escape", {15, 45}}},
     .edited = "other",
     .moved = "*"},
    {"the same, too large to be excused by a service's counts",
     "inconclusive suspect:chase",
     {{"main;serve;chase", {500, 2000}}},
     .edited = "other",
     .moved = "*",
     .counted = ""},
    {"cost in a library",
     "regression regression:route",
     {{"main;serve;route", {100, 100}},
      {"main;serve;route;pcre_exec", {100, 400}},
      {"main;serve;route;pcre_exec;pcre_match", {100, 500}}},
     .edited = "other",
     .library = "pcre_*"},
    {"one slower library with two callers",
     "regression regression:load",
     {{"main;serve;load;lib_find", {200, 900}}, {"main;serve;store;lib_find", {100, 500}}},
     .edited = "other",
     .library = "lib_*"},
    {"a tail call into a library that an edit unmakes",
     "pass moved:rank",
     {{"main;serve;search;lib_query", {3000, 3000}, 0.025},
      {"main;serve;search;rank", {150, 150}},
      {"main;serve;search;lib_sort", {120, 0}},
      {"main;serve;search;rank;lib_sort", {0, 120}}},
     .edited = "rank",
     .library = "lib_*"},
    {"a trailer that names a library",
     "pass accepted:pcre_exec",
     {{"main;serve;route;pcre_exec", {300, 600}}},
     .edited = "route",
     .library = "pcre_*",
     .accept = {"pcre_exec", 1.1}},
    {"an edited function that hands more to an unedited one",
     "regression regression:render",
     {{"main;serve;render;write;escape", {300, 600}}, {"main;serve;render", {300, 300}}},
     .edited = "render"},
    {"unedited code that the total confirms",
     "regression regression:parse",
     {{"main;serve;parse", {500, 1000}}},
     .edited = "other"},
    {"unedited code that the total does not confirm",
     "inconclusive suspect:escape",
     {{"main;serve;escape", {30, 70}}},
     .edited = "work1"},
    {"the same, with more instructions",
     "regression regression:escape",
     {{"main;serve;escape", {30, 70}}},
     .edited = "work1",
     .moved = "escape",
     .counted = "*escape"},
    {"the same, with no more instructions",
     "pass suspect:escape",
     {{"main;serve;escape", {15, 40}}},
     .replicates = 50,
     .edited = "work1",
     .counted = ""},
    {"placement, which comes off the total",
     "pass moved:escape",
     {{"main;serve;escape", {300, 600}}},
     .edited = "serve",
     .moved = "escape",
     .counted = ""},
    {"placement that only looks like a speed-up",
     "pass moved:escape",
     {{"main;serve;escape", {600, 300}}},
     .edited = "serve",
     .moved = "escape",
     .counted = ""},
    {"placement where no edited code runs",
     "pass moved:escape",
     {{"main;serve;escape", {100, 135}}},
     .replicates = 50,
     .edited = "other",
     .moved = "*"},
    {"moved code that waits longer for the kernel",
     "regression regression:flush",
     {{"main;serve;flush;[kernel]", {300, 600}}},
     .edited = "work1",
     .moved = "flush",
     .counted = ""},
    {"moved code that got far worse data",
     "regression regression:chase",
     {{"main;serve;chase", {500, 2000}}},
     .edited = "work1",
     .moved = "chase",
     .counted = ""},
    {"edited code, which counts never excuse",
     "regression regression:parse",
     {{"main;serve;parse", {500, 700}}},
     .edited = "parse",
     .counted = ""},
    {"a dispatcher that inlines less often",
     "pass moved:next",
     {{"main;serve", {900, 500}}, {"main;serve;next", {200, 600}}}},
    {"an edited function that trades one helper for another",
     "pass improvement:* moved:space",
     {{"main;serve;parse;skip;space", {100, 300}},
      {"main;serve;parse;skip", {200, 200}},
      {"main;serve;parse;regex", {1500, 100}}},
     .edited = "parse"},
    {"unedited code beside a larger speed-up",
     "pass suspect:escape improvement:sort",
     {{"main;serve;escape", {100, 160}}, {"main;serve;sort", {1200, 200}}},
     .edited = "sort"},
    {"the same, with more instructions",
     "regression regression:escape improvement:sort",
     {{"main;serve;escape", {100, 160}}, {"main;serve;sort", {1200, 200}}},
     .edited = "sort",
     .counted = "*"},
    {"a small function that an edited caller runs twice",
     "regression regression:etag",
     {{"main;serve;etag", {30, 70}}},
     .edited = "serve"},
    {"the only caller of a library, among instances",
     "regression regression:render",
     {{"main;serve;render", {100, 100}}, {"main;serve;render;fmt.Sprintf", {300, 900}}},
     DESIGN_INDEPENDENT},
    {"an erratic function that carries a certain rise of the total",
     "regression regression:parse",
     {{"main;serve;parse", {500, 1000}, .scatter = 0.25}},
     .replicates = 12},
    {"stacks that only the baseline cuts",
     "pass",
     {{"other;transmit;send", {900, 0}},
      {"main;serve;drive;transmit;send", {100, 1000}},
      {"main;serve;drive", {100, 100}}}},
};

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
