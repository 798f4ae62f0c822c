#include "tests/unit/check.h"

#include <ctype.h>

#include "gate/analysis/accept.h"
#include "gate/report/report.h"
#include "util/text.h"

/* JSON written with backticks for its quotes. */
static json_t *parse(const char *text)
{
    AUTO_FREE char *quoted = xstrdup(text);

    for (char *at = quoted; (at = strchr(at, '`'));)
        *at = '"';

    json_t *value = json_loads(quoted, 0, NULL);

    require(value);
    return value;
}

static char *render(const json_t *result, const char *format, struct report_style style)
{
    struct buffer out = {0};

    assert_succeeds(report_render(result, format, &style, &out, &err));
    return buffer_detach(&out);
}

static json_t *frozen_result(void)
{
    AUTO_FREE char *path = source_path("fixtures/reports/schema-1.json");
    json_t *result = NULL;

    assert_succeeds(result_load(&result, path, &err));
    return result;
}

static void each_type_of_cost_has_its_own_words(void **state)
{
    static const char *const rows[][2] = {
        {"`function`:`f`, `change`:0.2, `low`:0.17, `high`:0.23, `production`:{`cores`:3.04}",
         "f costs 20% more CPU per request (95% interval +17% to +23%): about 3 cores in "
         "production."},
        {"`function`:`f`, `change`:0.2, `production`:{`share`:0.025}",
         "f costs 20% more CPU per request: about 2.5% of production's CPU."},
        {"`function`:`f`, `change`:-0.7", "f costs 70% less CPU per request."},
        {"`function`:`f`, `change`:0.4, `per`:`share`", "f costs 40% more CPU."},
        {"`change`:0.018", "the service costs 1.8% more CPU per request."},
        {"`function`:`f`, `baseline`:0, `candidate`:12000", "f adds 12 µs of CPU per request."},
        {"`function`:`f`, `per`:`share`, `baseline`:0, `candidate`:0.03",
         "f adds 3% to the service's CPU."},
        {"`function`:`f`, `baseline`:0, `candidate`:1.1e6, `rise_low`:691e3, `rise_high`:1.4e6",
         "f adds 1.1 ms of CPU per request (95% interval 0.69 ms to 1.4 ms)."},
        {"`function`:`f`, `change`:9.5, `low`:8, `high`:12",
         "f costs 950% more CPU per request (95% interval +800% to +1200%)."},
        {"`function`:`f`, `change`:500, `low`:80, `high`:900, `baseline`:10, `candidate`:5010, "
         "`rise_low`:900, `rise_high`:9000",
         "f adds 5 µs of CPU per request (95% interval 0.9 µs to 9 µs)."},
        {"`function`:`f`, `change`:9, `production`:{`share`:1.5}",
         "f costs 900% more CPU per request: +150% on production's CPU."},
        {"`function`:`pcre_exec`, `own`:false, `route`:`GET /a`, `change`:0.2",
         "on GET /a, library code in pcre_exec costs 20% more CPU per request."},
        {"`function`:`f`, `type`:`alloc_objects`, `unit`:`count`, `baseline`:0, `candidate`:2",
         "f adds 2 allocations per request."},
        {"`function`:`f`, `type`:`goroutine_leak`, `unit`:`count`, `candidate`:0.01",
         "f leaks 0.01 goroutines per request."},
        {"`function`:`f`, `type`:`alloc`, `change`:1", "f allocates 100% more memory per request."},
        {"`function`:`f`, `type`:`inuse_space`, `change`:0.5", "f holds 50% more live memory."},
        {"`function`:`f`, `type`:`leak`, `unit`:`bytes`, `baseline`:0, `candidate`:100, "
         "`rise_low`:90, `rise_high`:110",
         "f leaks 100 B per request (95% interval 90 B to 110 B)."},
        {"`function`:`f`, `type`:`waiting`, `change`:0.58", "f waits 58% longer per request."},
        {"`route`:`GET /a`, `type`:`latency`, `measure`:`tail`, `change`:0.3",
         "GET /a answers 30% slower in the tail."},
        {"`function`:`f`, `type`:`cycles`, `change`:0.1", "f has 10% more cycles per request."},
        {"`kind`:`moved`, `function`:`g`, `moved_from`:`f`", "cost moved from f to g."},
    };
    json_t *result = parse("{`type`:`cpu`, `unit`:`nanoseconds`, `per`:`request`}");

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
        AUTO_FREE char *text = xasprintf("{%s}", rows[i][0]);
        json_t *finding = parse(text);
        AUTO_FREE char *sentence = report_finding_sentence(result, finding);

        assert_string_equal(sentence, rows[i][1]);
        json_decref(finding);
    }
    json_decref(result);
}

static void a_report_says_what_the_result_knows(void **state)
{
    static const char *const rows[][2] = {
        {"`verdict`:`pass`, `detectable`:0.004", "rise that this run could reliably see is 0.4%."},
        {"`verdict`:`pass`, `skipped`:`no path changed`", "Skipped: no path changed."},
        {"`verdict`:`inconclusive`, `more_data`:4", "About 4 times as much data"},
        {"`verdict`:`regression`, `warn_only`:true", "Regression (warning only)"},
        {"`verdict`:`pass`, `production`:{`commit`:`abc`, `behind`:2, `age_seconds`:259200}",
         "Production baseline: abc, 2 commits behind the base, 3 days old."},
        {"`verdict`:`pass`, `production`:{`missed`:[{`function`:`hot`}]}", "the change edits hot"},
        {"`production`:{`drift`:[{`function`:`f`, `change`:0.5}]}", "Drift since the deploy"},
        {"`verdict`:`pass`, `run`:{`ignored_settings`:[`budget`]}", "setting budget was ignored"},
        {"`verdict`:`pass`, `run`:{`mode`:`whole rounds`}", "less sensitive"},
        {"`run`:{`sampler`:`ptrace`, `rate_hz`:99}", "Sampler: ptrace, 99 Hz."},
        {"`calibration`:{`noise`:0.008, `resolution`:0.01}", "resolution: 1%"},
        {"`findings`:[{`kind`:`suspect`, `function`:`f`, `reason`:`traffic mix`}]",
         "Does not fail the gate: traffic mix"},
        {"`verdict`:`pass`, `findings`:[{`kind`:`accepted`, `function`:`f`, `change`:0.2}]",
         "Pass: f costs 20% more CPU, which is accepted"},
        {"`findings`:[{`kind`:`regression`, `labels`:[{`label`:`tenant`, `value`:`a`, "
         "`change`:2}]}]",
         "Who pays: tenant=a +200%"},
        {"`findings`:[{`kind`:`regression`, `function`:`f`, `change`:0.2, `high`:0.23}]",
         "Profduel-Accept: f +25% "},
        {"`series`:[{`type`:`latency`, `unit`:`nanoseconds`, `measure`:`median`, `route`:`GET /`, "
         "`baseline`:1e6, `candidate`:3e6}]",
         "GET / median latency    1 ms   3 ms"},
        {"`series`:[{`type`:`latency`, `unit`:`nanoseconds`, `baseline`:9e5, `candidate`:3e6}]",
         "0.9 ms   3 ms"},
        {"`per`:`share`, `findings`:[{`kind`:`regression`, `baseline`:0.33, `candidate`:1.67, "
         "`share`:1.34}]",
         "33% → 71% of the service"},
        {"`per`:`share`, `flame`:{`nodes`:[[-1,0,0.5,1.5], [-1,1,0.5,1.5]]}, "
         "`findings`:[{`kind`:`regression`, `baseline`:0.25, `candidate`:1.5, `share`:1.25}]",
         "25% → 50% of the service"},
        {"`findings`:[{`kind`:`moved`, `exemption`:`trade`, `function`:`f`, `change`:0.2, "
         "`reason`:`g fell`}]",
         "Trades (1)\n  These functions cost more, but their callers do not, because other work "
         "went away.\n  f costs 20% more CPU. Reason: g fell."},
        {"`findings`:[{`kind`:`moved`, `exemption`:`placement`, `function`:`f`, `change`:-0.2, "
         "`reason`:`use -falign-functions=64`}]",
         "address in the program.\n  f costs 20% less CPU. Reason: use -falign-functions=64."},
        {"`findings`:[{`kind`:`moved`, `exemption`:`cost_shift`, `function`:`f`, "
         "`moved_from`:`g`}]",
         "Moved cost (1)\n  cost moved from g to f."},
        {"`findings`:[{`kind`:`regression`, `callees`:[{`function`:`memcpy`, `own`:false, "
         "`share`:0.02}]}]",
         "memcpy (library) +2%"},
        {"`findings`:[{`kind`:`regression`, `function`:`pcre_exec`, `own`:false, `high`:2, "
         "`share_high`:0.04}]",
         "Profduel-Accept: total +5% "},
        {"`verdict`:`regression`, `findings`:[{`kind`:`regression`, `function`:`read`, "
         "`own`:false}, {`kind`:`regression`, `type`:`latency`, `route`:`GET /a`, `change`:1}]",
         "Regression: GET /a answers 100% slower (and 1 more)"},
        {"`findings`:[{`kind`:`regression`, `measure`:`self`, `baseline`:1, `candidate`:2, "
         "`callees`:[{`function`:`memcpy`}]}]",
         "with the library code that it calls"},
        {"`findings`:[{`kind`:`regression`, `file`:`a.c`, `touched`:false}]",
         "Where: a.c; this change does not edit"},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
        AUTO_FREE char *text = xasprintf("{%s}", rows[i][0]);
        json_t *result = parse(text);
        AUTO_FREE char *report = render(result, "text", (struct report_style){0});

        if (!strstr(report, rows[i][1]))
            fail_msg("no '%s' in:\n%s", rows[i][1], report);
        json_decref(result);
    }
}

static void a_plain_command_has_runs_and_no_requests(void **state)
{
    json_t *result = parse("{`verdict`:`regression`, `design`:`paired`, `per`:`request`, "
                           "`unit`:`nanoseconds`, `total`:{`change`:0.1}, `resolution`:0.02, "
                           "`run`:{`mode`:`command`, `requests`:49}, `findings`:["
                           "{`kind`:`regression`, `function`:`f`, `change`:0.5, `share`:0.1, "
                           "`baseline`:2e6, `candidate`:3e6, `callees`:[{`function`:`g`}]}, "
                           "{`kind`:`suspect`, `change`:0.1, `reason`:`the service rose`}]}");
    AUTO_FREE char *report = render(result, "text", (struct report_style){0});

    (void)state;
    assert_non_null(strstr(report, "f costs 50% more CPU per run: +10% on the command's CPU"));
    assert_non_null(strstr(report, "49 runs a side"));
    assert_null(strstr(report, "request"));
    assert_null(strstr(report, "service"));
    json_decref(result);
}

static void a_function_without_a_file_is_not_called_unedited(void **state)
{
    json_t *result = parse("{`findings`:[{`kind`:`regression`, `function`:`f`, `touched`:false}]}");
    AUTO_FREE char *report = render(result, "text", (struct report_style){0});

    (void)state;
    assert_null(strstr(report, "does not edit"));
    json_decref(result);
}

/* The trailer goes through the parser and the matcher that the next check will use. */
static void assert_trailer_accepts(const char *name, const char *expected_pattern)
{
    json_t *result = json_pack("{s[{ss ss sf}]}", "findings", "kind", "regression", "function",
                               name, "change", 0.2);
    AUTO_FREE char *report = render(result, "text", (struct report_style){0});
    char *trailer = strstr(report, "Profduel-Accept: ");
    AUTO_STRLIST values = {0};
    AUTO_STRLIST warnings = {0};
    struct arena arena = {0};

    require(trailer);
    strlist_add(&values, trailer + strlen("Profduel-Accept: "));

    struct accepts accepts = accepts_parse(&values, &arena, &warnings);

    assert_int_equal(accepts.count, 1);
    assert_string_equal(accepts.limits[0].pattern, expected_pattern);
    assert_true(text_matches(accepts.limits[0].pattern, name));
    arena_release(&arena);
    json_decref(result);
}

static void a_long_name_is_shortened_in_a_trailer_that_still_matches(void **state)
{
#define MAP "std::map<std::basic_string<char>, std::vector<int, std::allocator<int>>>"
#define TEN "abcdefghij"
    static const char *const rows[][2] = {
        {"std::vector<int>::push_back", "std::vector<int>::push_back"},
        {MAP "::find<char const*>", "std::map<*>::find<*>"},
        {MAP "::operator<", "std::map<*>::operator<"},
        {MAP "::operator->", "std::map<*>::operator->"},
        {"<shop::Cart<alloc::string::String, u64> as core::clone::Clone>::clone",
         "<shop::Cart<*> as core::clone::Clone>::clone"},
        {"price(" TEN TEN TEN TEN TEN ", " TEN TEN TEN TEN TEN ")", "price(*)"},
        {TEN TEN TEN TEN TEN "middle" TEN TEN TEN TEN TEN,
         TEN TEN TEN TEN TEN "*" TEN TEN TEN TEN TEN},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(rows); i++)
        assert_trailer_accepts(rows[i][0], rows[i][1]);
}

static void only_prose_stays_outside_code_spans(void **state)
{
    static const char *const rows[][2] = {
        {"rose by 3.5% (it's -2%), café", "rose by 3.5% (it's -2%), café"},
        {"ask @all.", "ask `@all`."},
        {"fixes #1, !2, GH-3, %4 and ~bug", "fixes `#1`, `!2`, `GH-3`, `%4` and `~bug`"},
        {"/close\n/merge", "`/close` `/merge`"},
        {"__init__ vector<int>", "`__init__` `vector<int>`"},
        {"www.example.com http://example.com", "`www.example.com` `http://example.com`"},
        {"a``b", "``` a``b ```"},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
        json_t *result = json_pack("{ss s[s]}", "verdict", "pass", "warnings", rows[i][0]);
        AUTO_FREE char *report = render(result, "markdown", (struct report_style){0});
        AUTO_FREE char *expected = xasprintf("**Warning:** %s\n", rows[i][1]);

        assert_string_equal(strstr(report, "**Warning"), expected);
        json_decref(result);
    }
}

static size_t occurrences(const char *text, const char *part)
{
    size_t count = 0;

    for (; (text = strstr(text, part)); text += strlen(part))
        count++;
    return count;
}

static void every_size_limit_is_met_with_the_verdict_and_whole_blocks(void **state)
{
    json_t *result = frozen_result();
    AUTO_FREE char *whole = NULL;

    (void)state;
    json_object_del(result, "flame");
    json_object_del(result, "functions");
    whole = render(result, "markdown", (struct report_style){0});
    for (size_t limit = 20; limit < strlen(whole) + 20; limit += 13) {
        AUTO_FREE char *report =
            render(result, "markdown", (struct report_style){.size_limit = limit});

        assert_in_range(strlen(report), 1, limit);
        assert_in_range(strstr(report, "Regression") - report, 0, strlen("### ❌ "));
        assert_int_equal(occurrences(report, "<details>"), occurrences(report, "</details>"));
        assert_int_equal(occurrences(report, "```") % 2, 0);
        assert_int_equal(limit >= strlen(whole), strcmp(report, whole) == 0);
    }
    json_decref(result);
}

static bool shows_nan(const char *report)
{
    for (const char *at = report; (at = strstr(at, "nan")); at++)
        if (!islower((unsigned char)at[strlen("nan")]))
            return true;
    return false;
}

static void render_all_formats(const json_t *result)
{
    for (size_t i = 0; report_format_name(i); i++) {
        AUTO_FREE char *report =
            render(result, report_format_name(i), (struct report_style){.width = 40});

        if (strstr(report, "(null)") || shows_nan(report))
            fail_msg("a missing value shows in:\n%s", report);
    }
}

static void shorten_lists(json_t *value)
{
    const char *key = NULL;
    json_t *member = NULL;

    while (json_array_size(value) > 4)
        json_array_remove(value, json_array_size(value) - 1);
    for (size_t i = 0; i < json_array_size(value); i++)
        shorten_lists(json_array_get(value, i));
    json_object_foreach (value, key, member)
        shorten_lists(member);
}

/* Puts each wrong value in place of each member in turn. */
static void spoil_members(const json_t *result, json_t *value, const json_t *wrong_values)
{
    const char *key = NULL;
    json_t *member = NULL;

    if (json_array_size(value))
        spoil_members(result, json_array_get(value, 0), wrong_values);
    json_object_foreach (value, key, member) {
        spoil_members(result, member, wrong_values);
        json_incref(member);
        for (size_t i = 0; i < json_array_size(wrong_values); i++) {
            json_object_set(value, key, json_array_get(wrong_values, i));
            render_all_formats(result);
        }
        json_object_set_new(value, key, member);
    }
}

static void any_member_may_be_missing_or_mistyped(void **state)
{
    json_t *result = frozen_result();
    json_t *wrong_values = parse("[null, -1e308, ``, [{}, [7, 7, 7, 7]]]");

    (void)state;
    shorten_lists(result);
    spoil_members(result, result, wrong_values);
    json_decref(wrong_values);
    json_decref(result);
}

static void a_document_that_is_no_result_is_refused(void **state)
{
    static const char *const rows[][2] = {
        {"[]", "no 'schema'"},
        {"{`schema`:2}", "has schema 2"},
        {"{`schema`:1, `verdict`:`fine`}", "'verdict' is not pass"},
        {"{`schema`:1, `verdict`:`pass`, `design`:`paired`}", "'findings' is not a list"},
        {"{`schema`:1, `verdict`:`pass`, `design`:`paired`, `findings`:[1]}", "finding 1"},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
        json_t *document = parse(rows[i][0]);

        assert_fails_with(result_validate(document, &err), rows[i][1]);
        json_decref(document);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_type_of_cost_has_its_own_words),
        cmocka_unit_test(a_report_says_what_the_result_knows),
        cmocka_unit_test(a_plain_command_has_runs_and_no_requests),
        cmocka_unit_test(a_function_without_a_file_is_not_called_unedited),
        cmocka_unit_test(a_long_name_is_shortened_in_a_trailer_that_still_matches),
        cmocka_unit_test(only_prose_stays_outside_code_spans),
        cmocka_unit_test(every_size_limit_is_met_with_the_verdict_and_whole_blocks),
        cmocka_unit_test(any_member_may_be_missing_or_mistyped),
        cmocka_unit_test(a_document_that_is_no_result_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
