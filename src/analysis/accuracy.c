#include "analysis/accuracy.h"

#include <math.h>

#include "base/numbers.h"

static const double Z_95 = 1.959963984540054;

const Judged *classifier_of(const Outputs *outputs, const Score *scores) {
    const Judged *first = NULL;
    for (size_t i = 0; i < outputs->count; i++) {
        const Judged *judged = &outputs->judged[i];
        if (judged->classes != judged->elements) continue;
        if (scores[i].kind != KIND_VALUES) return judged;
        if (!first) first = judged;
    }
    return first;
}

size_t class_count(const Judged *classifier) {
    return MAX(classifier->classes, 2);
}

/* How many classes come before this one. */
static size_t rank_of(const Judged *classifier, const float *scores, size_t label) {
    if (classifier->classes == 1)
        return (scores[0] > (classifier->origin == ORIGIN_LINEAR ? 0 : 0.5F)) != label;
    size_t rank = 0;
    for (size_t i = 0; i < classifier->classes; i++)
        rank += i < label ? !(scores[i] < scores[label]) : !(scores[i] <= scores[label]);
    return rank;
}

static void count_hit(HitCounts *counts, bool before, bool after) {
    counts->before += before;
    counts->after += after;
    counts->lost += before && !after;
    counts->won += after && !before;
}

void tally_label(const Judged *classifier, const float *wanted, const float *came, size_t label,
                 LabelTally *tally) {
    size_t before = rank_of(classifier, wanted, label), after = rank_of(classifier, came, label);
    tally->samples++;
    count_hit(&tally->top1, before < 1, after < 1);
    count_hit(&tally->top5, before < 5, after < 5);
    tally->shifted += label + 1 < classifier->classes && !rank_of(classifier, wanted, label + 1);
}

/* Wilson's score interval. */
static Estimate estimate_share(size_t hits, double samples) {
    double share = (double)hits / samples, extra = Z_95 * Z_95 / samples;
    double centre = (share + extra / 2) / (1 + extra);
    double reach = sqrt(extra * share * (1 - share) + extra * extra / 4) / (1 + extra);
    return (Estimate){share, fmax(centre - reach, 0), fmin(centre + reach, 1)};
}

/* Bonett and Price's interval for paired shares: Wald's, with one more sample each way. */
static Estimate estimate_change(const HitCounts *counts, double samples) {
    double lost = ((double)counts->lost + 1) / (samples + 2);
    double won = ((double)counts->won + 1) / (samples + 2);
    double reach = Z_95 * sqrt((lost + won - (won - lost) * (won - lost)) / (samples + 2));
    return (Estimate){((double)counts->won - (double)counts->lost) / samples,
                      fmax(won - lost - reach, -1), fmin(won - lost + reach, 1)};
}

static Hits estimate_hits(const HitCounts *counts, double samples) {
    return (Hits){estimate_share(counts->before, samples), estimate_share(counts->after, samples),
                  estimate_change(counts, samples)};
}

Accuracy accuracy_of(const Judged *classifier, const LabelTally *tally) {
    return (Accuracy){.samples = tally->samples,
                      .top1 = estimate_hits(&tally->top1, (double)tally->samples),
                      .top5 = estimate_hits(&tally->top5, (double)tally->samples),
                      .has_top5 = classifier->classes > 5};
}
