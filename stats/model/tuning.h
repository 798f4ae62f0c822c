/*
 * Every chosen value that can change a verdict or the function that it names, each with its reason.
 * A share is a part of the service's cost, and a spread the deviation of a log ratio.
 * docs/figures.md says which data the values were chosen on.
 */
#pragma once

/* Variance moderation */

/* A variance that is assumed and not estimated counts as known. */
#define KNOWN_DF 1000.0
/* The trend is always worth a few replicates, and never so many that it hides a function's own. */
#define LEAST_TREND_DF 3.0
#define MOST_TREND_DF 30.0
/* Two coefficients and their worth cannot be fitted to fewer functions. */
#define FEWEST_FOR_TREND 10
/* Rarer and smaller functions show only counting noise, which says little about the others. */
#define TREND_FEWEST_SAMPLES 10.0
#define TREND_LEAST_SHARE 0.002
/* One erratic function must not set the trend: beyond so many deviations it pulls no harder. */
#define CLIP_DEVIATIONS 4.0
/* No two processes agree better than this, as a squared relative deviation. */
#define LEAST_SCATTER (0.002 * 0.002)
/* One profile a side shows no scatter, so that of a shared machine is assumed. */
#define UNSEEN_SCATTER (0.08 * 0.08)
#define UNSEEN_DISPERSION 1.5
/* A function with nearly all samples still varies with the total. */
#define LEAST_SAMPLING_FREEDOM 0.05
/* A replicate whose samples are this much coarser than is usual counts for less. */
#define FULL_WEIGHT_SAMPLE_COST 3.0

/* Unpaired designs */

/* Between environments, and between single profiles, functions differ by 10 to 20%. */
#define CROSS_ENVIRONMENT_SPREAD 0.15
/* With one profile a side, UNSEEN_SCATTER already holds part of that. */
#define SINGLE_SPREAD 0.1
/* Between instances of one build on one machine, as measured on a Go service. */
#define INSTANCE_SPREAD 0.055
#define INSTANCE_TOTAL_SPREAD 0.01
/* System calls can cost twice as much at one time or place as at another. */
#define KERNEL_SPREAD 0.3
/*
 * For cost that all depends on the load, and each e-fold of load: the most that it may rise, the
 * deviation, and the usual part of that most. A lightly loaded Go service showed up to 0.65.
 */
#define LOAD_EFFECT 0.8
#define LOAD_SPREAD 0.35
#define USUAL_LOAD_PART 0.4
/* A balancer's shares differ by this much anyway. */
#define NOTABLE_LOAD_GAP 0.03
/* A function with this share is half a hot loop, which keeps its own caches warm. */
#define HALF_WARM_SHARE 0.02
/* Giving up the size factor makes every function rise at once, so it needs strong proof. */
#define LEVEL_ALPHA 0.005
/* No function weighs more than this share in the size factor, so that none can set it alone. */
#define HEAVIEST_SHARE 0.03
/* A log ratio with more variance than the spreads above weighs less in it. */
#define USUAL_VARIANCE (0.1 * 0.1)
/* In squared deviations: three clip a ratio, two mark the worst one, and 5.5 a real change. */
#define CLIPPED_SQUARE 9.0
#define OUTLYING_SQUARE 4.0
#define GROSS_SQUARE 30.0

/* Alignment */

/* A function is absent from a side where it has under this part of its cost on the other. */
#define ABSENT_PART 0.05
/* Fewer samples can be missing by chance (e^-6), and a smaller share can fail nothing. */
#define UNMATCHED_FEWEST_SAMPLES 6.0
#define UNMATCHED_LEAST_SHARE 0.001
/* Most of a moved function's cost must turn up again; a mere neighbour needs more proof. */
#define FOUND_IN_CALLER 0.5
#define FOUND_IN_NEIGHBOUR 0.6
/* A neighbour that lost far more than a new function costs has just become faster. */
#define MOST_NEIGHBOUR_LOSS 1.5
/* In standard errors: the neighbour's gain must be more than noise. */
#define NEIGHBOUR_ERRORS 2.0
/* In calls: tail calls and inlining hide two or three frames. */
#define NEIGHBOUR_DISTANCE 4
/* Of 1 for equal cost in one place, plus a half for an equal name. It lets a rename cost double. */
#define LEAST_LIKENESS 0.4
/* Unpaired, the same code costs more or less on the other side anyway. */
#define UNPAIRED_LENIENCY 0.6
/* A cut stack is completed only where whole stacks leave little doubt of its callers. */
#define DOMINANT_PATH_PART 0.9
#define LEAST_WHOLE_PART 0.1

/* Tests */

/* Of the false-alarm rate. One test alone sees a thin rise, so it gets far more than a function. */
#define TOTAL_SHARE 0.3
/* Functions above this share all weigh the same, so that a few cannot take the whole rate. */
#define FULL_WEIGHT_SHARE 0.1
/*
 * A weight is a power of the share. The less alike the sides, the more a small function would have
 * to rise, and a rise of several times over needs little weight.
 */
#define PAIRED_WEIGHT_POWER 0.5
#define UNPAIRED_WEIGHT_POWER 1.5
#define CROSS_ENVIRONMENT_WEIGHT_POWER 2.0
/* Chains of callers repeat much the same inclusive test, so each weighs less. */
#define PAIRED_INCLUSIVE_WEIGHT 0.6
#define UNPAIRED_INCLUSIVE_WEIGHT 0.3
/* A function whose callees add less than this is tested once. */
#define SAME_COST 1.02
/* A leak rests on few samples and does great harm, so from this p-value down it is no pass. */
#define LIKELY_LEAK 0.003
/* A leak goes on at half of the rate that short lives predict, or more; a cache does not. */
#define SUSTAINED_SHARE 0.5

/* Decisions */

/* The one-sided level of a supporting test, which matches the 95% intervals. */
#define NOMINAL_P 0.025
/* A rise with a smaller p-value is not argued away by a partial fall next to it. */
#define CERTAIN_P 0.001
/* An exemption must rule out that more than this part of a rise is real. */
#define EQUIVALENCE_PART 0.5
/* A smaller part of a rise, lost nearby or counted in instructions, explains nothing. */
#define NEGLIGIBLE_PART 0.2
/* Inlining lays a loop out anew, which costs up to NEGLIGIBLE_PART of it, and up to this share. */
#define INLINING_LAYOUT_SHARE 0.005
/* More than this share is the bulk of the service: a dispatcher, or too much to be missing. */
#define MOST_OF_SERVICE 0.5
/* A new address seldom costs a function more than this, and one more call seldom less. */
#define USUAL_PLACEMENT_CHANGE 0.5
/* Beyond this share, equal instructions point to worse data sooner than to a new address. */
#define LARGEST_PLACEMENT_SHARE 0.1
/* A function stands for the service with nearly all of it, or with most of it and a small rise. */
#define NEARLY_ALL_OF_SERVICE 0.9
#define BULK_OF_SERVICE 0.65
#define THIN_RISE 0.1
/* With this much more of the base's cost unnamed, the sides' functions cannot be compared. */
#define NAMING_GAP 0.25
/*
 * A run may pass early once each edited function is below so many tolerances of its own cost, or
 * floors of the service's. A whole default budget would catch no less.
 */
#define CLEARED_TOLERANCES 3.0
#define CLEARED_FLOORS 2.0

/* Attribution, which names causes and cannot change a verdict */

/* The part of a rise that a function must hold to stand for it, or to be looked at. */
#define MOST_OF_RISE 0.7
#define HALF_OF_RISE 0.5
#define PART_OF_RISE 0.15
/* In standard errors. The run has failed already, so these need no correction for many tests. */
#define CLEAR_SCORE 3.0
#define FLAT_SCORE 2.5
#define LIKELY_SCORE 2.0
/* Work that grew by under this part of the suspect's growth was not repeated with it. */
#define FLAT_GROWTH 0.25
/* A caller with this much flat work, in callees or in all, has not just repeated itself. */
#define FLAT_IN_CALLEES 0.15
#define FLAT_IN_ALL 0.6
/* Colder caches add under these parts of the cause's rise, and of its growth, to work nearby. */
#define SIDE_EFFECT_PART 0.1
#define SIDE_EFFECT_GROWTH 0.4
/* With less of its cost under other callers, a function has no calls to compare with. */
#define SHARED_PART 0.1
/* A wait or leak that was under this part of its rise before is new. */
#define NEW_COST_PART 0.25
/* The author looks first at edited code, so it leads unless another rise is this much larger. */
#define EDITED_IMPORTANCE 4.0

/* Coverage of production */

/* Fewer expected samples can be missing by chance (e^-4), and a smaller gap is not worth a line. */
#define GAP_FEWEST_SAMPLES 4.0
#define GAP_LEAST_SHARE 0.005

/* Dividing the false-alarm rate among measures */

/* CPU is what most changes cost, so the first measure keeps the greater part. */
#define FURTHER_MEASURES_SHARE 0.3
#define METRICS_SHARE 0.1
/* A further measure that cannot rule out a doubling has told nothing, which the report says. */
#define UNINFORMATIVE_RISE 1.0

/* Aiming the replay */

/* The routes that are measured alone take this much of the false-alarm rate from the mix. */
#define ROUTES_SHARE 0.2
/* In a larger part of the service, the mixed rounds see a rise of twice the route tolerance. */
#define RARE_ROUTE_SHARE 0.1
/* Edited code is a route's own where it costs a request so many times what it does on average. */
#define ROUTE_SPECIFIC_FACTOR 2.0
/* More would leave each a window too short to tell anything. */
#define MOST_AIMED_ROUTES 4
/* Parts of a round's measuring time. The mix needs most, unless only routes are tested again. */
#define ONE_ROUTE_TIME_SHARE 0.35
#define SEVERAL_ROUTES_TIME_SHARE 0.5
#define RETESTED_ROUTES_TIME_SHARE 0.8

/* Metrics */

/* No round's log ratio is taken to be steadier than this. */
#define LEAST_METRIC_SPREAD 0.01
/* A few rounds say little about their own scatter, but a gross rise stands out of even this one. */
#define WILD_METRIC_SPREAD 0.4
#define WILD_METRIC_DF 10.0
/* CPU time delays a request by more than itself once requests queue. */
#define QUEUEING_FACTOR 2.0
/* Added work may weigh more in a first pass, where it is not yet compiled or cached. */
#define COLD_CODE_FACTOR 2.0
/* So many routes that slow down together most likely have one cause. */
#define FEWEST_ROUTES_FOR_ONE_CAUSE 3

/* Interim looks, extension and fresh rounds */

/* Parts of the budget. A quiet machine is done by the first or the second. */
#define INTERIM_LOOKS_AT 0.15, 0.27, 0.45, 0.65
/* Stopping later than this would save too little. */
#define LAST_INTERIM_LOOK 0.85
/* A look at hardly more rounds than the last would see the same. */
#define GROWTH_BETWEEN_LOOKS 1.4
/* In resolutions. Within the first margin, an unchanged build passes nineteen times in twenty. */
#define AMPLE_MARGIN 0.55
/* Beyond this one, even twice the rounds would not bring a pass. */
#define HOPELESS_MARGIN 2.5
/* Shares of the budget: less would change little, and more would surprise whoever waits. */
#define LEAST_EXTENSION 0.5
#define MOST_EXTENSION 1.0
/* An estimate of so many times its limit is seldom noise: 6% of the total, or 30% of a latency. */
#define LARGE_RISE_LIMITS 3.0
/* Noise alone exceeds this part of the interval's margin less often than it makes a suspect. */
#define RETRIED_MARGINS 0.5

/* Change points in a history */

/* Two deploys of the same code never agree better than this: each has its own layout and processes.
 */
#define DEPLOY_SPREAD 0.01
/* Added to a share before its logarithm is taken, so that a function's absence has one. */
#define LEAST_LOG_OFFSET 5e-5
/* What the other functions' scatter is worth, and at most that of windows within a deploy. */
#define USUAL_DISPERSION_DF 4.0
#define MOST_WINDOW_DF 16.0
/* Beyond this, the residuals' correlation shows a change that the model still lacks. */
#define MOST_CORRELATION 0.8
/* A term is tried from three deviations on, well short of what it needs to stay. */
#define LEAST_TERM_GAIN 9.0
/* Over fewer points, a drift cannot be told from a step or two. */
#define SHORTEST_DRIFT 8
/* Siegmund's bound for the 95% set of a change's places, as twice a log likelihood ratio. */
#define PLACE_MARGIN 7.35
/* A point this far from the median of its neighbours is a spike. */
#define SPIKE_DEVIATIONS 5.0
/* A step is undone once less than this part of it is left. */
#define UNDONE_REMAINDER 0.33
/* A rise that is undone within so many points, or this part of all, is a spike; a fall, a dip. */
#define LONGEST_SPIKE 5.0
#define LONGEST_SPIKE_PART 0.25
#define LONGEST_DIP 3.0
/* Load and time of day are allowed for where their F ratio reaches this, about the 5% level. */
#define LEAST_COVARIATE_F 3.0
/* A covariate's slope is halved where it varies by only about 3%. */
#define COVARIATE_RIDGE 0.001
/* Smaller parts are too noisy to size a window alone, and no part may size it by itself. */
#define SIZE_LEAST_SHARE 0.001
#define SIZE_MOST_WEIGHT 0.02
/* A whole service's cost and traffic move with hosts and users, which no other function cancels. */
#define WHOLE_TOLERANCE 0.10

/* Calls to dependencies */

/* Ten requests that all show a change give 1/1024. */
#define SIGN_TEST_LEVEL 0.001
/* Waking a server takes up to twice as long on one core as on another, but under this much. */
#define SLOWER_FACTOR 2.0
#define SLOWER_LEAST_NS 300e3
/* A busy machine only ever adds time, and to most calls, so the fastest tenth is steadiest. */
#define TIME_QUANTILE 0.1
/* A server that waits for a core is slow without working more. It never waits this long each time.
 */
#define LONGEST_CORE_WAIT_NS 10e6
#define LEAST_CPU_SHARE_OF_RISE 0.25
/* Background work hits requests at random; a route's own repeats are in nearly all of them. */
#define BACKGROUND_LEAST_SHARE 0.75
/* Bursts that hit that share of the requests put at most 4/3 of their mean into each. */
#define BACKGROUND_MARGIN 1.5
