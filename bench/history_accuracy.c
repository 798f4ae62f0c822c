/*
 * `history`'s change points beside two usual methods, on the same seeded histories:
 *
 *     make -C build bench/history_accuracy && build/bench/history_accuracy [HISTORIES [SEED]]
 *
 * The peers get each deploy's mean share, and the same tolerance and floor.
 */
#include <stdio.h>
#include <string.h>

#include "stats/model/design.h"
#include "stats/model/distribution.h"
#include "tests/unit/simulated_history.h"

enum { SLIDING_WINDOW = 12, PERMUTATIONS = 199, SHORTEST_SEGMENT = 2 };

/* The deploys at which a method puts each function's changes. */
struct answer {
    bool at[FUNCTIONS][DEPLOYS];
    bool is_drift[FUNCTIONS];
};

struct moments {
    double mean, variance; /* of the mean */
};

static struct moments moments_of(const double *values, size_t count)
{
    struct moments moments = {0};

    for (size_t i = 0; i < count; i++)
        moments.mean += values[i] / (double)count;
    for (size_t i = 0; i < count; i++)
        moments.variance += pow(values[i] - moments.mean, 2) / (double)(count * (count - 1));
    return moments;
}

static bool is_large(struct moments before, struct moments after)
{
    return fabs(after.mean - before.mean) >=
           fmax(SIMULATED_FLOOR, SIMULATED_TOLERANCE * before.mean);
}

/* The place with the largest t, under Bonferroni's bound for all functions and places. */
static void sliding_t_test(const double *values, size_t count, bool *at)
{
    double largest =
        student_quantile(FALSE_ALARM_RATE / 2 / FUNCTIONS / (double)count, 2 * SLIDING_WINDOW - 2);
    size_t best = 0;

    for (size_t i = SLIDING_WINDOW; i + SLIDING_WINDOW <= count; i++) {
        struct moments before = moments_of(values + i - SLIDING_WINDOW, SLIDING_WINDOW);
        struct moments after = moments_of(values + i, SLIDING_WINDOW);
        double t = fabs(after.mean - before.mean) / sqrt(before.variance + after.variance);

        if (t > largest && is_large(before, after)) {
            largest = t;
            best = i;
        }
    }
    at[best] = best > 0;
}

/* The split with the largest energy statistic. */
static double best_split(const double *values, size_t count, size_t *split)
{
    double left = 0, across = 0, right = 0, best = -INFINITY;

    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < i; j++)
            right += fabs(values[i] - values[j]);
    for (size_t m = 1; m + SHORTEST_SEGMENT <= count; m++) {
        double earlier = 0, later = 0, a = (double)m, b = (double)(count - m);

        for (size_t i = 0; i < count; i++)
            *(i < m ? &earlier : &later) += fabs(values[i] - values[m - 1]);
        left += earlier;
        right -= later;
        across += later - earlier;
        if (m < SHORTEST_SEGMENT)
            continue;

        double energy =
            2 * a * b / (a + b) * (across / (a * b) - left / (a * (a - 1)) - right / (b * (b - 1)));

        if (energy > best) {
            best = energy;
            *split = m;
        }
    }
    return best;
}

/* Matteson and James (JASA 109, 2014), at the lowest level that so many permutations allow. */
static void e_divisive(const double *values, size_t count, bool *at)
{
    static struct random random = {1};
    double shuffled[DEPLOYS];
    size_t split = 0, ignored = 0;
    double energy = best_split(values, count, &split);

    if (split == 0 ||
        !is_large(moments_of(values, split), moments_of(values + split, count - split)))
        return;
    for (int round = 0; round < PERMUTATIONS; round++) {
        for (size_t i = 0; i < count; i++) {
            size_t j = random_below(&random, i + 1);

            shuffled[i] = j < i ? shuffled[j] : values[i];
            shuffled[j] = values[i];
        }
        if (best_split(shuffled, count, &ignored) >= energy)
            return;
    }
    at[split] = true;
    e_divisive(values, split, at);
    e_divisive(values + split, count - split, at + split);
}

static const struct {
    const char *name;
    void (*find)(const double *values, size_t count, bool *at);
} methods[] = {{"profduel"}, {"sliding t-test", sliding_t_test}, {"E-divisive means", e_divisive}};

static void answer_with(size_t method, struct simulated_history *history, struct answer *answer)
{
    memset(answer, 0, sizeof(*answer));
    if (!methods[method].find) {
        struct change_points found = simulated_changes(history);

        for (size_t i = 0; i < found.count; i++) {
            answer->at[found.items[i].series][found.items[i].place.first] = true;
            answer->is_drift[found.items[i].series] |= found.items[i].place.kind == CHANGE_DRIFT;
        }
        change_points_release(&found);
        return;
    }
    for (size_t f = 0; f < FUNCTIONS; f++) {
        double means[DEPLOYS] = {0};

        for (size_t w = 0; w < WINDOWS; w++)
            means[w / DEPLOY_WINDOWS] += share_unpack(history->shares[f][w]) / DEPLOY_WINDOWS;
        if (moments_of(means, DEPLOYS).mean >= SIMULATED_FLOOR / 2)
            methods[method].find(means, DEPLOYS, answer->at[f]);
    }
}

int main(int argc, char **argv)
{
    static struct answer answer;
    uint64_t histories = argc > 1 ? strtoull(argv[1], NULL, 10) : 100;
    uint64_t first_seed = argc > 2 ? strtoull(argv[2], NULL, 10) : 1000;
    int counts[ARRAY_LEN(methods)][4] = {0};

    for (uint64_t seed = first_seed; seed < first_seed + histories; seed++) {
        struct planted planted = {SLIDING_WINDOW + seed * 7 % (DEPLOYS - 2 * SLIDING_WINDOW),
                                  DEPLOYS, 0.10, 0.003};
        AUTO_FREE struct simulated_history *same = simulate_history(2 * seed, (struct planted){0});
        AUTO_FREE struct simulated_history *changed = simulate_history(2 * seed + 1, planted);

        for (size_t m = 0; m < ARRAY_LEN(methods); m++) {
            answer_with(m, same, &answer);
            counts[m][0] += memchr(answer.at, true, sizeof(answer.at)) != NULL;
            answer_with(m, changed, &answer);
            counts[m][1] += answer.at[STEPPED][planted.first];
            counts[m][2] += memchr(answer.at[DRIFTING], true, DEPLOYS) != NULL;
            counts[m][3] += answer.is_drift[DRIFTING];
        }
    }
    printf("Of %d histories    false alarm  step at its deploy  drift found  called a drift\n",
           (int)histories);
    for (size_t m = 0; m < ARRAY_LEN(methods); m++)
        printf("%-18s %12d %19d %12d %15d\n", methods[m].name, counts[m][0], counts[m][1],
               counts[m][2], counts[m][3]);
    return 0;
}
