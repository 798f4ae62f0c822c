#include "tests/unit/check.h"

#include "record/memory/growth.h"

static struct profile *snapshot_of(double bytes)
{
    struct profile *profile = profile_new();
    uint32_t function = profile_add_function(profile, &(struct profile_function){.name = "keep"});
    uint32_t frame = profile_add_frame(profile, (struct profile_frame){.function = function});

    profile_add_type(profile, "inuse_space", "bytes");
    *profile_add_sample(profile, &frame, 1, 0) = bytes;
    profile->origin.requests = 10;
    return profile;
}

static void only_sustained_growth_counts(UNUSED void **state)
{
    static const struct {
        const char *label;
        double held[GROWTH_SNAPSHOTS];
        double growth;
    } rows[] = {
        {"a leak", {1000, 2000, 3000}, 1000},
        {"a leak that starts late", {0, 0, 700}, 700},
        {"a full cache", {500, 1000, 1000}, 0},
        {"a cache that is levelling off", {1000, 1900, 2100}, 0},
        {"a fluctuation keeps its sign", {1000, 1100, 900}, -200},
    };

    for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
        struct profile_list snapshots = {0};
        struct profile_list growths = {0};

        for (size_t s = 0; s < GROWTH_SNAPSHOTS; s++)
            profile_list_add(&snapshots, snapshot_of(rows[i].held[s]));
        assert_succeeds(growth_derive(&snapshots, "heap", "leak", &growths, &err));
        require(growths.count == 1);
        if (profile_total(growths.items[0], 0) != rows[i].growth ||
            growths.items[0]->origin.requests != 10)
            fail_msg("%s: %g", rows[i].label, profile_total(growths.items[0], 0));
        profile_list_release(&snapshots);
        profile_list_release(&growths);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(only_sustained_growth_counts)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
