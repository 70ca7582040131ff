#include "analysis/score.h"

#include <math.h>
#include <string.h>

#include "base/noise.h"
#include "base/numbers.h"
#include "kernels/vector/vector.h"

enum {
    BLOCK = 512,
    MOST_LEADS = 97,          /* rows of a sample */
    LEAST_SCORED_CLASSES = 5, /* fewer are as likely to be colours or coordinates */
    DEEPEST_DECIBELS = -200,  /* no quantity on a log scale gets this low, but logits do */
};

void difference_merge(Difference *into, const Difference *more) {
    into->signal += more->signal;
    into->noise += more->noise;
    into->energy += more->energy;
    into->max_error = fmax(into->max_error, more->max_error);
}

double decibels(double signal, double noise) {
    if (noise == 0) return MAX_DECIBELS;
    double ratio = 10 * log10(signal / noise);
    return isnan(ratio) ? -MAX_DECIBELS : CLAMP(ratio, -MAX_DECIBELS, MAX_DECIBELS);
}

double difference_sqnr(const Difference *difference) {
    return decibels(difference->signal, difference->noise);
}

double difference_cosine(const Difference *difference) {
    if (difference->noise == 0) return 1;
    double product = (difference->signal + difference->energy - difference->noise) / 2;
    double cosine = product / sqrt(difference->signal * difference->energy);
    return isfinite(cosine) ? CLAMP(cosine, -1, 1) : 0;
}

static inline void add_pair(Difference *difference, double wanted, double came) {
    double error = fabs(came - wanted);
    if (isnan(error)) error = INFINITY;
    difference->signal += wanted * wanted;
    difference->noise += error * error;
    difference->energy += came * came;
    difference->max_error = MAX(difference->max_error, error);
}

static void add_decision(Decisions *decisions, bool changed, bool clear) {
    decisions->count++;
    decisions->changed += changed;
    decisions->clear += clear;
    decisions->clear_changed += changed && clear;
}

static float sigmoid(float logit) {
    return 1 / (1 + expf(-logit));
}

/* Where the float model itself is not finite there is nothing to be near to. A mask of -1e9 stands
 * for -inf, and as signal it would hide the loss of all the other values. */
static bool is_wanted(double value) {
    return isfinite(value) && value > -0.99e9;
}

static void tally_carefully(const float *wanted, const float *came, size_t count, Tally *tally) {
    for (size_t i = 0; i < count; i++) {
        if (!is_wanted(wanted[i])) continue;
        add_pair(&tally->plain, wanted[i], came[i]);
        tally->lowest = MIN(tally->lowest, wanted[i]);
        tally->highest = MAX(tally->highest, wanted[i]);
        tally->sum += wanted[i];
        tally->negatives += wanted[i] < 0;
        tally->count++;
    }
}

/* The same for BLOCK values in float32; or false, if their squares do not fit it or some are
 * masked. */
static bool tally_block(const float *wanted, const float *came, Tally *tally) {
    Floats signal = {0}, noise = {0}, energy = {0}, max_error = {0}, sum = {0};
    Floats lowest = floats_load(wanted), highest = lowest;
    Ints negatives = {0};
    for (size_t i = 0; i < BLOCK; i += LANES) {
        Floats want = floats_load(wanted + i), got = floats_load(came + i);
        signal += want * want;
        noise += (got - want) * (got - want);
        energy += got * got;
        max_error = floats_max(max_error, floats_abs(got - want));
        sum += want;
        lowest = floats_min(lowest, want);
        highest = floats_max(highest, want);
        negatives -= want < 0;
    }
    Tally block = {.count = BLOCK, .lowest = INFINITY, .highest = -INFINITY};
    for (int lane = 0; lane < LANES; lane++) {
        difference_merge(&block.plain,
                         &(Difference){signal[lane], noise[lane], energy[lane], max_error[lane]});
        block.lowest = MIN(block.lowest, lowest[lane]);
        block.highest = MAX(block.highest, highest[lane]);
        block.sum += sum[lane];
        block.negatives += (uint64_t)negatives[lane];
    }
    if (!isfinite(block.plain.signal + block.plain.noise + block.plain.energy) ||
        block.plain.signal < 1e-20 || !is_wanted(block.lowest))
        return false;
    tally_merge(tally, &block);
    return true;
}

static void tally_values(const float *wanted, const float *came, size_t count, Tally *tally) {
    for (size_t first = 0; first < count; first += BLOCK) {
        size_t length = MIN(count - first, (size_t)BLOCK);
        if (length < BLOCK || !tally_block(wanted + first, came + first, tally))
            tally_carefully(wanted + first, came + first, length, tally);
    }
}

static void tally_logits(const float *wanted, const float *came, size_t count, Tally *tally) {
    for (size_t i = 0; i < count; i++) {
        if (!isfinite(wanted[i])) continue;
        add_pair(&tally->sigmoid, sigmoid(wanted[i]), sigmoid(came[i]));
        if (wanted[i] > 0 || came[i] > 0)
            add_decision(&tally->signs, (wanted[i] > 0) != (came[i] > 0), fabsf(wanted[i]) > M_LN2);
    }
}

/* How far the best value is ahead of the second, in deviations; 0 if that means nothing. */
static double lead_of(const float *row, size_t classes, float margin) {
    double sum = 0, squares = 0, count = (double)classes;
    for (size_t i = 0; i < classes; i++) {
        sum += row[i];
        squares += (double)row[i] * row[i];
    }
    double lead = margin / sqrt(squares / count - sum * sum / (count * count));
    return isfinite(lead) ? lead : 0;
}

static void tally_rows(const Judged *judged, const float *wanted, const float *came, Tally *tally) {
    size_t classes = judged->classes, rows = judged->elements / classes;
    size_t stride = divide_up(rows, MOST_LEADS);
    for (size_t row = 0; row < rows; row++, wanted += classes, came += classes) {
        float first = -INFINITY, second = -INFINITY, highest = -INFINITY;
        for (size_t i = 0; i < classes; i++) {
            float lesser = MIN(first, wanted[i]);
            second = MAX(second, lesser);
            first = MAX(wanted[i], first);
            highest = MAX(came[i], highest);
        }
        size_t best = 0; /* the first place where either row has its best */
        while (best + 1 < classes && wanted[best] != first && came[best] != highest)
            best++;
        bool clear = judged->origin == ORIGIN_SOFTMAX ? first > 2 * second : first - second > M_LN2;
        add_decision(&tally->top, wanted[best] != first || came[best] != highest, clear);
        if (row % stride) continue;
        tally->leads += lead_of(wanted, classes, first - second);
        tally->lead_count++;
    }
}

static bool may_be_classes(const Judged *judged) {
    if (judged->classes < 2 || judged->origin == ORIGIN_OTHER) return false;
    return judged->origin == ORIGIN_SOFTMAX || judged->classes >= LEAST_SCORED_CLASSES ||
           judged->classes == judged->elements;
}

/* Logits are nearly all negative, and the sigmoid costs too much to take of anything else. */
static bool may_be_logits(const Judged *judged, const Tally *sample) {
    return judged->origin == ORIGIN_DETECTOR ||
           (judged->origin == ORIGIN_LINEAR && sample->negatives > sample->count / 2);
}

void tally_sample(const Outputs *outputs, float *const *wanted, float *const *came,
                  Tally *tallies) {
    for (size_t i = 0; i < outputs->count; i++) {
        const Judged *judged = &outputs->judged[i];
        const float *want = wanted[judged->tensor], *got = came[judged->tensor];
        const Run *runs = judged->runs, *end = runs + judged->run_count;
        Tally sample = {.samples = 1, .lowest = INFINITY, .highest = -INFINITY};
        for (const Run *run = runs; run < end; run++)
            tally_values(want + run->first, got + run->first, run->count, &sample);
        for (const Run *run = runs; run < end && may_be_logits(judged, &sample); run++)
            tally_logits(want + run->first, got + run->first, run->count, &sample);
        if (may_be_classes(judged)) tally_rows(judged, want, got, &sample);
        tally_merge(&tallies[i], &sample);
    }
}

static void merge_decisions(Decisions *into, const Decisions *more) {
    into->count += more->count;
    into->changed += more->changed;
    into->clear += more->clear;
    into->clear_changed += more->clear_changed;
}

void tally_merge(Tally *into, const Tally *more) {
    if (more->count) {
        into->lowest = into->count ? fmin(into->lowest, more->lowest) : more->lowest;
        into->highest = into->count ? fmax(into->highest, more->highest) : more->highest;
    }
    difference_merge(&into->plain, &more->plain);
    difference_merge(&into->sigmoid, &more->sigmoid);
    merge_decisions(&into->top, &more->top);
    merge_decisions(&into->signs, &more->signs);
    into->samples += more->samples;
    into->count += more->count;
    into->negatives += more->negatives;
    into->sum += more->sum;
    into->leads += more->leads;
    into->lead_count += more->lead_count;
}

/* A spectrogram in decibels is negative too, so more evidence is needed: the graph's, or a tail. */
static bool are_logits(const Judged *judged, const Tally *tally, bool whole_is_logits) {
    if (!may_be_logits(judged, tally) || !tally->count) return false;
    double negative = (double)tally->negatives / (double)tally->count;
    double mean = tally->sum / (double)tally->count;
    if (whole_is_logits) return negative > 0.75;
    bool has_tail = tally->lowest < DEEPEST_DECIBELS && tally->lowest < 8 * mean &&
                    tally->highest > -10 && tally->highest < -tally->lowest / 8;
    return negative > 0.9 && mean < -2 && (judged->origin == ORIGIN_DETECTOR || has_tail);
}

/* A classifier's best score leads by far more than the best of as many normal values would. */
static bool are_scores(const Judged *judged, const Tally *tally) {
    if (judged->classes < LEAST_SCORED_CLASSES || !tally->top.count) return false;
    double by_chance = 1 / sqrt(2 * log((double)judged->classes));
    return tally->leads / (double)tally->lead_count > 2 * by_chance;
}

static Score score_of(const Judged *judged, const Tally *tally, bool whole_is_logits) {
    Score score = {.is_constant =
                       !tally->count || (tally->count > 1 && tally->lowest == tally->highest),
                   .plain_sqnr = difference_sqnr(&tally->plain)};
    const Difference *difference = &tally->plain;
    if (are_logits(judged, tally, whole_is_logits)) {
        score.kind = KIND_LOGITS;
        score.decisions = tally->signs;
        difference = &tally->sigmoid;
    } else if (judged->origin == ORIGIN_SOFTMAX ? tally->top.count : are_scores(judged, tally)) {
        score.kind = judged->origin == ORIGIN_SOFTMAX ? KIND_PROBABILITIES : KIND_SCORES;
        score.decisions = tally->top;
    }
    score.is_constant |= difference->signal == 0;
    double samples = (double)MAX(tally->samples, 1);
    score.signal = difference->signal / samples;
    score.noise = difference->noise / samples;
    /* Where nothing is detected, the error is measured against one faint detection. */
    if (score.kind == KIND_LOGITS) score.signal = fmax(score.signal, 0.25 / samples);
    score.sqnr = decibels(score.signal, score.noise);
    score.cosine = difference_cosine(difference);
    score.max_error = difference->max_error;
    return score;
}

void score_tallies(const Outputs *outputs, const Tally *tallies, Score *scores) {
    for (size_t i = 0; i < outputs->count; i++) {
        const Judged *judged = &outputs->judged[i];
        bool in_logits =
            judged->is_part && scores[outputs->wholes[judged->tensor]].kind == KIND_LOGITS;
        scores[i] = score_of(judged, &tallies[i], in_logits);
    }
}

size_t score_worst(const Outputs *outputs, const Score *scores) {
    size_t worst = outputs->count;
    for (size_t i = 0; i < outputs->count; i++)
        if (!scores[i].is_constant &&
            (worst == outputs->count || scores[i].sqnr < scores[worst].sqnr))
            worst = i;
    return worst;
}

static bool is_in_loss(const Outputs *outputs, const Score *scores, size_t index) {
    return !outputs->judged[index].part_count && !scores[index].is_constant;
}

static double loss_terms(const Outputs *outputs, const Score *scores) {
    double terms = 0;
    for (size_t i = 0; i < outputs->count; i++)
        terms += is_in_loss(outputs, scores, i);
    return fmax(terms, 1);
}

double score_loss(const Outputs *outputs, const Score *scores) {
    double loss = 0;
    for (size_t i = 0; i < outputs->count; i++)
        if (is_in_loss(outputs, scores, i)) loss += pow(10, -scores[i].sqnr / 10);
    return loss / loss_terms(outputs, scores);
}

void score_seed(const Outputs *outputs, const Score *scores, size_t tensor, uint64_t draw,
                const float *values, float *gradient) {
    size_t whole = outputs->wholes[tensor];
    uint64_t start = noise_bits(noise_bits(draw) + tensor);
    double terms = loss_terms(outputs, scores);
    memset(gradient, 0, outputs->judged[whole].elements * sizeof *gradient);
    for (size_t index = whole; index <= whole + outputs->judged[whole].part_count; index++) {
        if (!is_in_loss(outputs, scores, index)) continue;
        const Judged *judged = &outputs->judged[index];
        bool are_logits_here = scores[index].kind == KIND_LOGITS;
        float weight = (float)(1 / sqrt(terms * scores[index].signal));
        for (const Run *run = judged->runs; run < judged->runs + judged->run_count; run++) {
            for (size_t i = run->first; i < run->first + run->count; i++) {
                float slope = are_logits_here ? sigmoid(values[i]) * sigmoid(-values[i]) : 1;
                if (is_wanted(values[i])) gradient[i] = weight * slope * noise_sign(start + i);
            }
        }
    }
}

const char *kind_name(OutputKind kind) {
    static const char *const names[] = {"values", "probabilities", "scores", "logits"};
    return names[kind];
}
