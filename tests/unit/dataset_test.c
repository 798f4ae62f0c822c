#include "profile/dataset.h"

#include <math.h>

#include "profile/format/format.h"
#include "profile/load/dataset_load.h"
#include "tests/unit/check.h"
#include "util/scratch.h"

#define CPU_TIME                                                                                   \
    {                                                                                              \
        "cpu", "nanoseconds"                                                                       \
    }
#define SAMPLES                                                                                    \
    {                                                                                              \
        "samples", "count"                                                                         \
    }

static int make_folder(void **state)
{
    struct error err;

    return scratch_new((struct scratch **)state, &err);
}

static int remove_folder(void **state)
{
    scratch_free(*state);
    return 0;
}

/* A profile of two stacks, "f" and "[kernel]". */
struct recipe {
    struct profile_type types[2];
    double values[2][2];
    int64_t period;
    double requests;
};

static void save(void **state, const char *name, const struct recipe *recipe)
{
    static const char *const names[] = {"f", PROFILE_KERNEL_FRAME};
    AUTO_FREE char *path = path_join(scratch_path(*state), name);
    AUTO_FREE char *folder = path_folder(path);
    struct profile *profile = profile_new();

    for (size_t t = 0; t < ARRAY_LEN(recipe->types) && recipe->types[t].name; t++)
        profile_add_type(profile, recipe->types[t].name, recipe->types[t].unit);
    for (size_t s = 0; s < ARRAY_LEN(names); s++) {
        uint32_t function = profile_add_function(profile, &(struct profile_function){names[s]});
        uint32_t frame = profile_add_frame(profile, (struct profile_frame){function});

        memcpy(profile_add_sample(profile, &frame, 1, 0), recipe->values[s],
               profile->type_count * sizeof(double));
    }
    profile->period_type = (struct profile_type)CPU_TIME;
    profile->period = recipe->period;
    profile->duration_ns = 1000;
    profile->origin.requests = recipe->requests;
    assert_succeeds(folder_make(folder, &err));
    assert_succeeds(profile_save(profile, path, &err));
    profile_free(profile);
}

static int load(void **state, const char *baseline, const char *candidate, const char *type,
                struct dataset **dataset, struct error *err)
{
    const char *names[] = {baseline, candidate};
    struct strlist sides[SIDE_COUNT] = {0};
    int status = 0;

    for (enum side side = 0; side < SIDE_COUNT && status == 0; side++) {
        AUTO_FREE char *path = path_join(scratch_path(*state), names[side]);

        status = dataset_list_replicates(path, &sides[side], err);
    }
    if (status == 0)
        status = dataset_load(dataset, sides, &(struct selection){.type = type}, err);
    strlist_release(&sides[SIDE_BASELINE]);
    strlist_release(&sides[SIDE_CANDIDATE]);
    return status == 0 ? 0 : -1;
}

static void units_and_sample_counts_follow_from_the_profile(void **state)
{
    static const struct {
        const char *label, *type, *unit;
        double total, samples;
        struct recipe recipe;
    } cases[] = {
        {"a count column",
         NULL,
         "nanoseconds",
         9e6,
         4,
         {{SAMPLES, CPU_TIME}, {{4, 4e6}, {0, 5e6}}}},
        {"a real period", NULL, "nanoseconds", 7e7, 7, {{SAMPLES}, {{3}, {4}}, 10000000}},
        {"an invented period", NULL, "count", 7, 7, {{SAMPLES}, {{3}, {4}}, 1000000000}},
        {"the common divisor", "cpu", "nanoseconds", 1e8, 5, {{CPU_TIME}, {{4e7}, {6e7}}, 1}},
        {"a period below it",
         "cpu",
         "nanoseconds",
         1e8,
         10,
         {{CPU_TIME}, {{4e7}, {6e7}}, 10000000}},
        {"exact times", "cpu", "nanoseconds", 2000004, 2, {{CPU_TIME}, {{1000001}, {1000003}}}},
        {"milliseconds", "waiting", "nanoseconds", 5e6, 5, {{{"delay", "ms"}}, {{2}, {3}}}},
        {"periods without a unit", NULL, "count", 750000, 3, {{SAMPLES}, {{250000}, {500000}}}},
        {"small objects, scaled up",
         "alloc",
         "bytes",
         5242880,
         10,
         {{{"alloc_objects", "count"}, {"alloc_space", "bytes"}}, {{655360, 5242880}}, 524288}},
        {"two halves of one quantity",
         "alloc",
         "bytes",
         30,
         1,
         {{{"jdk.ObjectAllocationInNewTLAB", "bytes"},
           {"jdk.ObjectAllocationOutsideTLAB", "bytes"}},
          {{10, 20}}}},
    };

    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct dataset *dataset = NULL;

        save(state, "one", &cases[i].recipe);
        assert_succeeds(load(state, "one", "one", cases[i].type, &dataset, &err));

        const struct replicate *replicate = dataset->replicates[SIDE_BASELINE];

        if (strcmp(dataset->unit, cases[i].unit) != 0 || replicate->total != cases[i].total ||
            fabs(replicate->samples - cases[i].samples) > 0.01)
            fail_msg("%s: %g %s in %g samples", cases[i].label, replicate->total, dataset->unit,
                     replicate->samples);
        dataset_free(dataset);
    }
}

static void a_subfolder_is_one_replicate_whose_windows_are_summed(void **state)
{
    struct recipe window = {{SAMPLES, CPU_TIME}, {{4, 4e6}, {0, 1e6}}, .requests = 100};
    struct recipe uncounted = {{SAMPLES, CPU_TIME}, {{4, 4e6}}};
    struct recipe heap = {{{"inuse_space", "bytes"}}, {{64}}};
    struct dataset *dataset = NULL;

    save(state, "side/process-2/a", &window);
    save(state, "side/process-2/b", &window);
    save(state, "side/process-10/a", &window);
    save(state, "side/process-10/b", &uncounted);
    save(state, "side/process-3", &heap);
    assert_succeeds(load(state, "side", "side", NULL, &dataset, &err));

    const struct replicate *replicates = dataset->replicates[SIDE_CANDIDATE];

    assert_int_equal(dataset->replicate_count[SIDE_CANDIDATE], 2);
    assert_true(replicates[0].total == 1e7 && replicates[0].unsampled == 2e6);
    assert_true(replicates[0].samples == 8 && replicates[0].requests == 200);
    assert_int_equal(replicates[0].duration_ns, 2000);
    assert_true(replicates[1].requests == 0);
    assert_non_null(strstr(dataset->warnings.items[0], "left out 1 file of another type"));
    dataset_free(dataset);
}

static void counts_against_time_compare_only_as_shares(void **state)
{
    struct dataset *dataset = NULL;

    save(state, "counts", &(struct recipe){{SAMPLES}, {{30}, {10}}, .requests = 5});
    save(state, "time", &(struct recipe){{CPU_TIME}, {{3e6}, {1e6}}, .requests = 5});
    assert_succeeds(load(state, "counts", "time", NULL, &dataset, &err));
    assert_true(dataset->has_mixed_units);
    assert_true(dataset->replicates[SIDE_BASELINE]->costs[0].value == 3e6);
    assert_true(dataset->replicates[SIDE_BASELINE]->requests == 0);
    dataset_free(dataset);
}

static void sides_of_different_types_are_refused(void **state)
{
    struct dataset *dataset = NULL;

    save(state, "time", &(struct recipe){{CPU_TIME}, {{3e6}}});
    save(state, "heap", &(struct recipe){{{"inuse_space", "bytes"}}, {{64}}});
    assert_fails_with(load(state, "time", "heap", NULL, &dataset, &err),
                      "no sample type 'cpu', only 'inuse_space'");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(units_and_sample_counts_follow_from_the_profile),
        cmocka_unit_test(a_subfolder_is_one_replicate_whose_windows_are_summed),
        cmocka_unit_test(counts_against_time_compare_only_as_shares),
        cmocka_unit_test(sides_of_different_types_are_refused),
    };

    return cmocka_run_group_tests(tests, make_folder, remove_folder);
}
