#include "stats/test/estimate.h"

#include <math.h>

#include "stats/model/tuning.h"

/* `of_ratio` is the uncertainty of the candidate's cost less the observed multiple of the
 * baseline's. */
static struct estimate estimate_from(struct costs mean, struct uncertainty of_rise,
                                     struct uncertainty of_ratio, double tail)
{
    double baseline = mean.side[SIDE_BASELINE], rise = mean.side[SIDE_CANDIDATE] - baseline;
    double margin = uncertainty_margin_at(of_rise, tail);
    struct estimate estimate = {baseline, mean.side[SIDE_CANDIDATE],      NAN,          NAN,
                                NAN,      fmax(rise - margin, -baseline), rise + margin};

    if (baseline > 0) {
        margin = uncertainty_margin_at(of_ratio, tail);
        estimate.change = rise / baseline;
        estimate.low = -1;
        estimate.high = margin / baseline - 1;
    }
    if (baseline > 0 && estimate.candidate > 0) {
        /* A ratio's interval is even about it on a log scale. This factor is near exp(relative
         * margin). */
        double factor = exp(2 * asinh(margin / estimate.candidate / 2));

        estimate.low = estimate.candidate / baseline / factor - 1;
        estimate.high = estimate.candidate / baseline * factor - 1;
    }
    return estimate;
}

struct estimate estimate_function(const struct model *model, struct subject subject,
                                  const struct moments *moments)
{
    const double *mean = moments->mean.side;
    double ratio = costs_ratio(moments->mean);
    double product = mean[SIDE_BASELINE] * mean[SIDE_CANDIDATE];

    return estimate_from(
        moments->mean,
        model_add_spread(model, subject, noise_moderated(&model->noise, moments, 1), product),
        model_add_spread(model, subject, noise_moderated(&model->noise, moments, ratio),
                         ratio * product),
        NOMINAL_P);
}

struct estimate estimate_total(const struct model *model, const struct moments *moments,
                               double tail)
{
    return estimate_from(moments->mean, model_total_uncertainty(model, moments, 1),
                         model_total_uncertainty(model, moments, costs_ratio(moments->mean)), tail);
}

struct estimate estimate_rebased(struct estimate estimate, double baseline)
{
    double rise = estimate.candidate - estimate.baseline;
    double scale = baseline > 0 ? 1 / baseline : NAN;

    return (struct estimate){baseline,
                             baseline + rise,
                             rise * scale,
                             estimate.rise_low * scale,
                             estimate.rise_high * scale,
                             estimate.rise_low,
                             estimate.rise_high};
}
