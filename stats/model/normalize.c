#include "stats/model/normalize.h"

#include <math.h>
#include <stdlib.h>

#include "profile/measure_type.h"
#include "stats/model/robust.h"
#include "stats/model/tuning.h"
#include "util/alloc.h"
#include "util/text.h"

static const char *const side_names[] = {"baseline", "candidate"};

static enum basis choose_basis(enum design design, const struct dataset *dataset,
                               struct strlist *warnings)
{
    size_t counted = 0, all = 0;

    if (design == DESIGN_ACROSS || dataset->has_mixed_units)
        return BASIS_SHARE;
    if (measure_type_of(dataset)->is_level)
        return BASIS_REPLICATE;
    for (int side = 0; side < SIDE_COUNT; side++)
        for (size_t i = 0; i < dataset->replicate_count[side]; i++, all++)
            counted += dataset->replicates[side][i].requests > 0;
    if (counted == all)
        return BASIS_REQUEST;
    if (counted)
        strlist_addf_once(warnings,
                          "Only %zu of %zu profiles have a request count, so none is used.",
                          counted, all);
    return design == DESIGN_PAIRED ? BASIS_REPLICATE : BASIS_SHARE;
}

/* Where nothing was counted, no sample can be larger than the smallest value. */
static double sample_value(const struct replicate *replicate)
{
    double smallest = 0;

    if (replicate->samples > 0)
        return fabs(replicate->total - replicate->unsampled) / replicate->samples;
    for (size_t i = 0; i < replicate->cost_count; i++)
        if (replicate->costs[i].value > 0 &&
            (smallest == 0 || replicate->costs[i].value < smallest))
            smallest = replicate->costs[i].value;
    return smallest;
}

static double sample_cost_of(const struct scaled_replicate *scaled)
{
    return sample_value(scaled->replicate) * scaled->factor;
}

static void weigh(struct scaled_side *side)
{
    AUTO_FREE struct weighted *sample_costs = xcalloc(side->count, sizeof(*sample_costs));

    for (size_t i = 0; i < side->count; i++) {
        double sample_cost = sample_cost_of(&side->replicates[i]);

        sample_costs[i] = (struct weighted){sample_cost, sample_cost > 0};
    }

    double coarsest = FULL_WEIGHT_SAMPLE_COST * weighted_median(sample_costs, side->count);

    for (size_t i = 0; i < side->count; i++) {
        double sample_cost = sample_cost_of(&side->replicates[i]);

        side->replicates[i].weight = sample_cost > coarsest ? coarsest / sample_cost : 1;
    }
}

static void sum_weights(struct scaled_side *side, bool is_sampled)
{
    double sample_costs = 0, with_samples = 0;

    side->weight = 0;
    for (size_t i = 0; i < side->count; i++) {
        double sample_cost = is_sampled ? sample_cost_of(&side->replicates[i]) : 0;

        side->weight += side->replicates[i].weight;
        sample_costs += side->replicates[i].weight * sample_cost;
        with_samples += sample_cost > 0;
    }
    side->sample_cost = with_samples > 0 ? sample_costs / with_samples : 0;
}

static void finish(struct scale *scale, bool is_sampled)
{
    struct scaled_side *base = &scale->sides[SIDE_BASELINE], *other = &scale->sides[SIDE_CANDIDATE];

    weigh(base);
    weigh(other);
    for (size_t i = 0; scale->is_paired && i < base->count; i++)
        base->replicates[i].weight = other->replicates[i].weight =
            fmin(base->replicates[i].weight, other->replicates[i].weight);
    sum_weights(base, is_sampled);
    sum_weights(other, is_sampled);
    if (base->sample_cost == 0 || other->sample_cost == 0)
        base->sample_cost = other->sample_cost = fmax(base->sample_cost, other->sample_cost);
}

static void take(struct scale *scale, const struct dataset *dataset, enum side side, size_t index)
{
    const struct replicate *replicate = &dataset->replicates[side][index];
    double divisor = scale->basis == BASIS_REQUEST ? replicate->requests
                     : scale->basis == BASIS_SHARE ? replicate->total
                                                   : 1;

    scale->sides[side].replicates[scale->sides[side].count++] =
        (struct scaled_replicate){.replicate = replicate, .factor = 1 / divisor};
}

static bool is_usable(const struct scale *scale, const struct dataset *dataset, enum side side,
                      size_t index)
{
    if (index >= dataset->replicate_count[side])
        return false;
    return dataset->replicates[side][index].total > 0 ||
           (scale->basis != BASIS_SHARE && !measure_type_of(dataset)->is_cpu);
}

static int check_side(const struct scale *scale, const struct dataset *dataset, enum side side,
                      struct strlist *warnings, struct error *err)
{
    size_t all = dataset->replicate_count[side], empty = 0;

    for (size_t i = 0; i < all; i++)
        empty += !is_usable(scale, dataset, side, i);
    if (empty == all) {
        error_set(err, "no data: the %s has no %s samples", side_names[side], dataset->type);
        return error_hint(err, "record while the service is busy, and check that no filter drops "
                               "every stack");
    }
    if (empty)
        strlist_addf_once(warnings, "Left out %zu %s profile%s without %s samples.", empty,
                          side_names[side], text_plural(empty), dataset->type);
    return 0;
}

int scale_init(struct scale *scale, enum design design, const struct dataset *dataset,
               struct strlist *warnings, struct error *err)
{
    const size_t *counts = dataset->replicate_count;

    *scale = (struct scale){choose_basis(design, dataset, warnings)};
    scale->is_exact = measure_type_of(dataset)->is_exact;
    scale->is_paired = design == DESIGN_PAIRED && scale->basis != BASIS_SHARE;
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        if (check_side(scale, dataset, side, warnings, err) < 0)
            return -1;
        scale->sides[side].replicates = xcalloc(counts[side], sizeof(struct scaled_replicate));
        for (size_t i = 0; i < counts[side]; i++)
            if (is_usable(scale, dataset, side, i) &&
                (!scale->is_paired || is_usable(scale, dataset, !side, i)))
                take(scale, dataset, side, i);
    }
    if (scale->sides[SIDE_BASELINE].count == 0)
        return error_set(err, "no data: no pair of profiles has %s samples on both sides",
                         dataset->type);
    if (scale->is_paired && counts[SIDE_BASELINE] != counts[SIDE_CANDIDATE])
        strlist_addf_once(warnings,
                          "The baseline has %zu replicates and the candidate %zu; those without a "
                          "partner were left out.",
                          counts[SIDE_BASELINE], counts[SIDE_CANDIDATE]);
    finish(scale, !measure_type_of(dataset)->is_growth);
    return 0;
}

void scale_init_shares(struct scale *scale, const struct scale *from,
                       const double totals[SIDE_COUNT])
{
    *scale = *from;
    for (int side = 0; side < SIDE_COUNT; side++) {
        struct scaled_side *own = &scale->sides[side];

        own->replicates = xcalloc(own->count, sizeof(*own->replicates));
        for (size_t i = 0; i < own->count; i++) {
            own->replicates[i] = from->sides[side].replicates[i];
            own->replicates[i].factor = totals[side] / own->replicates[i].replicate->total;
        }
    }
    finish(scale, from->sides[SIDE_BASELINE].sample_cost > 0);
}

void scale_release(struct scale *scale)
{
    for (int side = 0; side < SIDE_COUNT; side++)
        free(scale->sides[side].replicates);
    *scale = (struct scale){0};
}

double scale_samples(const struct scale *scale, enum side side, double cost)
{
    const struct scaled_side *own = &scale->sides[side];

    return own->sample_cost > 0 ? cost * own->weight / own->sample_cost : INFINITY;
}

double scale_load_ratio(const struct scale *scale)
{
    double rates[SIDE_COUNT];

    for (int side = 0; side < SIDE_COUNT; side++) {
        double requests = 0, duration = 0;

        for (size_t i = 0; i < scale->sides[side].count; i++) {
            requests += scale->sides[side].replicates[i].replicate->requests;
            duration += (double)scale->sides[side].replicates[i].replicate->duration_ns;
        }
        if (requests <= 0 || duration <= 0)
            return 1;
        rates[side] = requests / duration;
    }
    return rates[SIDE_CANDIDATE] / rates[SIDE_BASELINE];
}
