
#include "profile/format/format.h"
#include "tests/unit/check.h"
#include "util/input.h"
#include "util/random.h"

enum { SEEDS = 200, DEEPEST = 12, DAMAGES_PER_FILE = 40 };

#define OPEN_A_B "{\"type\":\"O\",\"frame\":0,\"at\":0},{\"type\":\"O\",\"frame\":1,\"at\":1},"

/* Each sample as "root|leaf=value ", under the type of that name. */
static char *dump(const struct profile *profile, const char *type)
{
    int column = profile_find_type(profile, type);
    struct buffer out = {0};

    require(column >= 0);
    for (size_t s = 0; s < profile->sample_count; s++) {
        const struct profile_sample *sample = &profile->samples[s];

        for (uint32_t i = 0; i < sample->depth; i++)
            buffer_printf(&out, "%s%s", i ? "|" : "",
                          profile->functions[profile->frames[sample->frames[i]].function].name);
        buffer_printf(&out, "=%.12g ", profile->values[s * profile->type_count + (size_t)column]);
    }
    return buffer_detach(&out);
}

static void text_formats_give_the_right_stacks(UNUSED void **state)
{
    static const struct {
        const char *text, *type, *stacks;
    } cases[] = {
        {"app 7 1.5: 10 cycles:\n\t4005 foo<(kind)0>::bar+0x30 (/lib/x.so)\n", "cycles",
         "foo<(kind)0>::bar=10 "},
        {"[ET_NET 0] 7/8 [001] 1.5: 10 cycles:\n\t4005 f+0x1 ([JIT app cache])\n", "cycles",
         "f=10 "},
        {"a 7 1.5: 1 cycles:\n\t1 f (x)\n\na 7 1.6: 99 cycles:\n\t2 g (x)\n", "cycles",
         "f=1 g=99 "},
        {"a 7 1.5: 5 cycles:\n\t1 f (x)\n\na 7 1.6: 9 faults:\n\t1 f (x)\n", "samples", "f=1 "},
        {"a 7 1.5: 5 cycles:\n\t1 f(int) (/a (deleted))\n\t2 main (/a)\n", "cycles",
         "main|f(int)=5 "},
        {"    dd 7 1.5: 5 cycles:  40 f+0x1 (/dd)\n    dd 7 1.6: 5 cycles:  41 g (/dd)\n", "cycles",
         "f=5 g=5 "},
        {"worker 1    77 cpu-clock:\n\t1 f (x)\n", "cpu-clock", "f=1 "},
        {"worker 1    77     250000 cpu-clock:\n\t1 f (x)\n", "cpu-clock", "f=250000 "},
        {"app 7\n\t1 f\n\t2 main\n\napp 7\n\t1 f\n\t2 main\n", "samples", "main|f=2 "},
        {"a 7 1.5: 5 cycles:\n\t1 f (x)\n  a.c:12\n\t2 main (x)\n  a.c:3\n", "cycles", "main|f=5 "},
        {"a 7 [0] 1.5: sched:sched_switch: prev_comm=a\n\t1 f (x)\n", "sched:sched_switch", "f=1 "},
        {"a 7 1.4: PERF_RECORD_COMM: a:7/7\na 7 1.5: 5 cycles:\n\t1 f (x)\n", "samples", "f=1 "},
        {"dd 7 cycles:\n4005 f (/a)\n4006 main (/a)\ndd 7 cycles:\n  4007\tg (/a)\n", "samples",
         "main|f=1 g=1 "},
        {"a 7 1.5: 5 cpu_atom/cycles/P:\n\t1 f (x)\n\na 7 1.6: 9 cpu_core/cycles/P:\n\t1 f (x)\n",
         "cycles", "f=14 "},
        {"a 7 1.5: 5 armv8_cortex_a55/cpu_cycles/:\n\t1 f (x)\n\na 7 1.6: 9 "
         "armv8_cortex_a76/cpu_cycles/:\n\t1 f (x)\n",
         "cycles", "f=14 "},
        {"--- symbol\n0x10 run--<T as Clone>::clone--my_operator--A::operator----(anonymous "
         "namespace)::f\n---\n--- heap\nheap_v2/0\n@ 0x10\n t*: 2: 64 [0: 0]\n",
         "inuse_space",
         "run|<T as Clone>::clone|my_operator|A::operator--|(anonymous namespace)::f=64 "},
        {"{\"shared\":{\"frames\":[{\"name\":\"a\"},{\"name\":\"b\"}]},\"profiles\":[{\"type\":"
         "\"evented\",\"events\":[" OPEN_A_B
         "{\"type\":\"C\",\"frame\":0,\"at\":3},{\"type\":\"C\",\"frame\":1,\"at\":3}]}]}",
         "samples", "a=1 a|b=2 "},
        {"main;worker 1 3\n", "samples", "main|worker 1=3 "},
        {"main;<[u8; 2] as T>::f;g 3\n", "samples", "main|<[u8; 2] as T>::f|g=3 "},
        {"a;operator[];b 1\r\n\r\n# note 5\n a;operator[];b\t2.5\n7\n", "samples",
         "a|operator[]|b=3.5 =7 "},
        {"Attaching 1 probe...\n\n@s[\n    f+1\n    main+2\n, app]: 4\n@s[]: 1\n", "samples",
         "app|main+2|f+1=4 =1 "},
        {"@[app, \n\t4005 f+1 (/app)\n]: 4\n", "samples", "app|f+1=4 "},
        {"--- symbol\n0x10 outer<00000000000182f0>--operator--()--inner\n---\n--- heap\n"
         "heap_v2/0\n@ 0x10 0x21\n t*: 2: 64 [0: 0]\n t0: 2: 64 [0: 0]\n",
         "inuse_space", "0x21|outer|operator--()|inner=64 "},
        {"{\"head\":{\"functionName\":\"(root)\",\"id\":1,\"children\":[{\"functionName\":\"\","
         "\"id\":2,\"hitCount\":9}]},\"samples\":[2,2]}",
         "samples", "(anonymous)=2 "},
        {"{\"head\":{\"callFrame\":{\"functionName\":\"f\"},\"selfSize\":96,\"id\":1},"
         "\"samples\":[{\"size\":96,\"nodeId\":1},{\"size\":8,\"nodeId\":5}]}",
         "inuse_space", "f=96 "},
        {"{\"shared\":{\"frames\":[{\"name\":\"a\"},{\"name\":\"b\"}]},\"profiles\":[{\"type\":"
         "\"evented\",\"events\":[{\"type\":\"O\",\"frame\":0,\"at\":1},{\"type\":\"O\",\"frame\":"
         "1,"
         "\"at\":3},{\"type\":\"C\",\"frame\":1,\"at\":4},{\"type\":\"C\",\"frame\":0,\"at\":9}]}]"
         "}",
         "samples", "a=7 a|b=1 "},
    };

    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct profile *profile = NULL;

        assert_succeeds(profile_parse(&profile, cases[i].text, strlen(cases[i].text), &err));

        AUTO_FREE char *stacks = dump(profile, cases[i].type);

        assert_string_equal(stacks, cases[i].stacks);
        profile_free(profile);
    }
}

static void bad_text_names_the_place_and_the_cause(UNUSED void **state)
{
    static const struct {
        const char *text, *words;
    } cases[] = {
        {"", "empty"},
        {"Dear reader,\nthis is prose.\n", "unknown format"},
        {"{\"log\": 1}", "unknown format"},
        {"{\"resourceProfiles\": []}", "OTLP"},
        {"\x0a\x06\x12\x04\x12\x02\x38\x01", "OTLP"},
        {"\x12\x03\x2a\x01x\x0a\x06\x12\x04\x12\x02\x38\x01", "OTLP"},
        {"{\"version\":1.2,\"gc_samples\":4}", "StackProf"},
        {"[{\"ph\":\"X\",\"name\":\"paint\"}]", "none of V8's CPU samples"},
        {"{\"traceEvents\":[{\"ph\":\"X\"},{\"ph\":\"", "byte 27: there is no whole event"},
        {"{\"threads\":[{\"samples\":{\"stack\":[4]},\"stackTable\":{}}]}",
         "thread 0: sample 0: it refers to a frame"},
        {"PERFILE2h", "raw perf.data"},
        {"a;b 1\na;b 2\na;", "line 3: it does not end in a space and a number"},
        {"a;b 1 3\na;c 2 2\n", "two counts"},
        {"{\"shared\":{\"frames\":[{\"name\":\"a\"},{\"name\":\"b\"}]},\"profiles\":[{\"type\":"
         "\"evented\",\"events\":[" OPEN_A_B
         "{\"type\":\"C\",\"frame\":0,\"at\":3},{\"type\":\"C\",\"frame\":1,\"at\":4}]}]}",
         "event 3: a frame has stayed open"},
        {"a;b 1\na;b 1e999\n", "line 2"},
        {"a;b 1\ra;c 2\r", "carriage return"},
        {"a 7 1.5: 5 cycles:\n\t1 f (x)\n\t2 ma", "line 3: the frame ends before"},
        {"a 7 1.5: 5 cycles:\n\t1 f (x)\n\na 7 1.", "line 4"},
        {"@[\n    f+1\n", "ends inside a stack"},
        {"heap_v2/8\n@ 0x10\n t*: 2: 6", "line 3"},
        {"heap_v2/8\n@ 0x10\n", "ends before a stack's counts"},
        {"{\"nodes\":[{\"id\":1,", "line 1, byte 18"},
        {"{\"nodes\":[{\"id\":1}],\"samples\":[1,2]}", "sample 1: there is no node"},
        {"{\"nodes\":[{\"id\":1,\"children\":[1]}],\"samples\":[1]}", "its own callers"},
        {"{\"shared\":{\"frames\":[]},\"profiles\":[{\"type\":\"sampled\",\"samples\":[[0]],"
         "\"weights\":[1]}]}",
         "profile 0: sample 0: it refers to a frame"},
    };

    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct profile *profile = NULL;

        assert_fails_with(profile_parse(&profile, cases[i].text, strlen(cases[i].text), &err),
                          cases[i].words);
    }
}

static const char *pick(struct random *random, const char *const *texts, size_t count)
{
    return texts[random_below(random, count)];
}

static uint32_t random_frame(struct profile *profile, struct random *random, const char *module,
                             bool is_inlined)
{
    static const char *const names[] = {"main", "f(int, char)", "<[u8; 2] as T>::f", "é \"x\" 12",
                                        "_ZN1a1bE"};
    static const char *const files[] = {"", "a.c", "/src/b c.rs"};
    struct profile_function function = {pick(random, names, ARRAY_LEN(names)),
                                        pick(random, files, ARRAY_LEN(files)), module,
                                        (uint32_t)random_below(random, 3)};
    struct profile_frame frame = {profile_add_function(profile, &function),
                                  (uint32_t)random_below(random, 300), is_inlined};

    return profile_add_frame(profile, frame);
}

static struct profile *random_profile(uint64_t seed)
{
    static const char *const words[] = {"", "/bin/app", "libc.so.6"};
    struct random random = {seed};
    struct profile *profile = profile_new();
    uint32_t frames[DEEPEST];

    profile_add_type(profile, "samples", "count");
    profile_add_type(profile, "cpu", "nanoseconds");
    for (uint64_t left = 1 + random_below(&random, 30); left > 0; left--) {
        size_t depth = random_below(&random, DEEPEST);
        struct profile_label label = {"route", pick(&random, words, ARRAY_LEN(words))};
        const char *module = NULL;

        for (size_t i = 0; i < depth; i++) {
            bool is_inlined = i > 0 && random_below(&random, 3) == 0;

            module = is_inlined ? module : pick(&random, words, ARRAY_LEN(words));
            frames[i] = random_frame(profile, &random, module, is_inlined);
        }

        double *values = profile_add_sample(
            profile, frames, depth, profile_add_labels(profile, &label, random_below(&random, 2)));

        values[0] = (double)(1 + random_below(&random, 1000));
        values[1] = (double)random_below(&random, 1ULL << 52) - (double)(1ULL << 40);
    }
    return profile;
}

static void assert_same_frame(const struct profile *a, uint32_t in_a, const struct profile *b,
                              uint32_t in_b)
{
    const struct profile_function *ours = &a->functions[a->frames[in_a].function];
    const struct profile_function *theirs = &b->functions[b->frames[in_b].function];

    assert_int_equal(a->frames[in_a].line, b->frames[in_b].line);
    assert_int_equal(a->frames[in_a].is_inlined, b->frames[in_b].is_inlined);
    assert_string_equal(ours->name, theirs->name);
    assert_string_equal(ours->file, theirs->file);
    assert_string_equal(ours->module, theirs->module);
    assert_int_equal(ours->start_line, theirs->start_line);
}

static void assert_same_sample(const struct profile *a, const struct profile *b, size_t s)
{
    size_t counts[2];
    const struct profile_label *ours = profile_labels(a, a->samples[s].labels, &counts[0]);
    const struct profile_label *theirs = profile_labels(b, b->samples[s].labels, &counts[1]);

    assert_int_equal(counts[0], counts[1]);
    for (size_t i = 0; i < counts[0]; i++)
        assert_string_equal(ours[i].value, theirs[i].value);
    assert_int_equal(a->samples[s].depth, b->samples[s].depth);
    for (uint32_t i = 0; i < a->samples[s].depth; i++)
        assert_same_frame(a, a->samples[s].frames[i], b, b->samples[s].frames[i]);
}

static void pprof_written_then_read_is_the_same_profile(UNUSED void **state)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct profile *written = random_profile(seed);
        struct profile *read = NULL;
        AUTO_BUFFER bytes = {0};

        profile_encode_pprof(written, &bytes);
        assert_succeeds(profile_parse(&read, bytes.data, bytes.length, &err));
        assert_int_equal(read->sample_count, written->sample_count);
        assert_memory_equal(read->values, written->values, read->sample_count * 2 * sizeof(double));
        for (size_t s = 0; s < written->sample_count; s++)
            assert_same_sample(written, read, s);
        profile_free(written);
        profile_free(read);
    }
}

typedef void encoder(const struct profile *, const struct measure *, struct buffer *);

static void encode(encoder *write, const struct profile *profile, struct buffer *out)
{
    struct measure measure;

    assert_succeeds(measure_find(&measure, profile, "samples", &err));
    write(profile, &measure, out);
}

static void folded_and_speedscope_keep_each_stack_and_its_sum(UNUSED void **state)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct profile *written = random_profile(seed);
        struct profile *read = NULL;
        AUTO_BUFFER bytes = {0};
        AUTO_BUFFER before = {0};
        AUTO_BUFFER after = {0};

        encode(seed % 2 ? profile_encode_folded : profile_encode_speedscope, written, &bytes);
        assert_succeeds(profile_parse(&read, bytes.data, bytes.length, &err));
        assert_true(profile_total(read, 0) == profile_total(written, 0));
        encode(profile_encode_folded, written, &before);
        encode(profile_encode_folded, read, &after);
        assert_string_equal(before.data, after.data);
        profile_free(written);
        profile_free(read);
    }
}

static void assert_sample_origin(const struct profile *profile)
{
    assert_string_equal(profile->origin.service, "shop");
    assert_string_equal(profile->origin.commit, "4f2a9c1");
    assert_string_equal(profile->origin.build_id, "b1d");
    assert_string_equal(profile->origin.instance, "web=1 a");
    assert_string_equal(profile->origin.source, "production");
    assert_string_equal(profile->origin.sampler, "perf");
    assert_true(profile->origin.requests == 2400.5);
    assert_true(profile->origin.lost_samples == 3);
    assert_true(profile->origin.cut_stacks == 4);
    assert_int_equal(profile->start_ns, 1700000000123456789);
    assert_int_equal(profile->duration_ns, 30000000000);
    assert_int_equal(profile->period, 10000000);
    assert_string_equal(profile->period_type.unit, "nanoseconds");
}

static void the_first_version_of_the_origin_reads_and_writes(UNUSED void **state)
{
    AUTO_FREE char *path = source_path("fixtures/profiles/origin-v1.pb.gz");
    struct profile *frozen = NULL;
    struct profile *again = NULL;
    AUTO_BUFFER bytes = {0};

    assert_succeeds(profile_load(&frozen, path, &err));
    assert_sample_origin(frozen);
    profile_encode_pprof(frozen, &bytes);
    assert_succeeds(profile_parse(&again, bytes.data, bytes.length, &err));
    assert_sample_origin(again);
    profile_free(frozen);
    profile_free(again);
}

static void read_fixture(const char *name, struct buffer *plain)
{
    AUTO_FREE char *relative = path_join("fixtures/profiles", name);
    AUTO_FREE char *path = source_path(relative);

    assert_succeeds(input_read_file(path, SIZE_MAX, plain, &err));
}

static void a_cut_or_damaged_file_is_refused_with_its_place(UNUSED void **state)
{
    static const char *const names[] = {"go-cpu.pb.gz", "datadog-wall.pb.gz",
                                        "node20.cpuprofile.gz", "pyspy.speedscope.json",
                                        "jdk17-profile.jfr.gz"};
    struct random random = {1};

    for (size_t n = 0; n < ARRAY_LEN(names); n++) {
        struct profile *profile = NULL;
        AUTO_BUFFER plain = {0};

        read_fixture(names[n], &plain);
        for (int i = 0; i < DAMAGES_PER_FILE; i++) {
            size_t size = plain.length / 10 + random_below(&random, plain.length * 8 / 10);
            struct error fault = {0};

            assert_fails_with(profile_parse(&profile, plain.data, size, &err), "byte ");
            /* A changed byte may leave a valid file, so either outcome is right; a crash is not. */
            plain.data[size] ^= (char)0xa5;
            if (profile_parse(&profile, plain.data, plain.length, &fault) == 0)
                profile_free(profile);
            else
                assert_true(fault.message[0]);
            plain.data[size] ^= (char)0xa5;
        }
    }
}

static void concatenated_pprof_files_are_named_as_such(UNUSED void **state)
{
    struct profile *written = random_profile(1);
    struct profile *profile = NULL;
    AUTO_BUFFER plain = {0};
    AUTO_BUFFER gzipped = {0};

    read_fixture("go-cpu.pb.gz", &plain);
    for (int i = 0; i < 2; i++)
        profile_encode_pprof(written, &gzipped);
    assert_fails_with(profile_parse(&profile, gzipped.data, gzipped.length, &err), "concatenated");

    AUTO_BUFFER twice = {0};

    buffer_add(&twice, plain.data, plain.length);
    buffer_add(&twice, plain.data, plain.length);
    assert_fails_with(profile_parse(&profile, twice.data, twice.length, &err), "concatenated");
    profile_free(written);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_formats_give_the_right_stacks),
        cmocka_unit_test(bad_text_names_the_place_and_the_cause),
        cmocka_unit_test(pprof_written_then_read_is_the_same_profile),
        cmocka_unit_test(folded_and_speedscope_keep_each_stack_and_its_sum),
        cmocka_unit_test(the_first_version_of_the_origin_reads_and_writes),
        cmocka_unit_test(a_cut_or_damaged_file_is_refused_with_its_place),
        cmocka_unit_test(concatenated_pprof_files_are_named_as_such),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
