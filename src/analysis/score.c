#include "analysis/score.h"

#include <math.h>
#include <string.h>

#include "base/noise.h"
#include "base/numbers.h"

enum {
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

/* Where the float model itself is not finite there is nothing to be near to. */
static void tally_values(const float *wanted, const float *came, size_t count, Tally *tally) {
    Tally sums = *tally; /* a local, so that it stays in registers */
    for (size_t i = 0; i < count; i++) {
        if (!isfinite(wanted[i])) continue;
        add_pair(&sums.plain, wanted[i], came[i]);
        sums.lowest = MIN(sums.lowest, wanted[i]);
        sums.highest = MAX(sums.highest, wanted[i]);
        sums.sum += wanted[i];
        sums.negatives += wanted[i] < 0;
        sums.count++;
    }
    *tally = sums;
}

static void tally_logits(const float *wanted, const float *came, size_t count, Tally *tally) {
    for (size_t i = 0; i < count; i++) {
        if (!isfinite(wanted[i])) continue;
        add_pair(&tally->sigmoid, sigmoid(wanted[i]), sigmoid(came[i]));
        if (wanted[i] > 0 || came[i] > 0)
            add_decision(&tally->signs, (wanted[i] > 0) != (came[i] > 0), fabsf(wanted[i]) > M_LN2);
    }
}

static void tally_row(const Judged *judged, const float *wanted, const float *came, Tally *tally) {
    size_t best = 0, chosen = 0;
    float first = -INFINITY, second = -INFINITY, highest = -INFINITY;
    double sum = 0, squares = 0, count = (double)judged->classes;
    for (size_t i = 0; i < judged->classes; i++) {
        float lesser = MIN(first, wanted[i]);
        second = MAX(second, lesser);
        best = wanted[i] > first ? i : best;
        first = MAX(first, wanted[i]);
        chosen = came[i] > highest ? i : chosen;
        highest = MAX(highest, came[i]);
        sum += wanted[i];
        squares += (double)wanted[i] * wanted[i];
    }
    bool clear = judged->origin == ORIGIN_SOFTMAX ? first > 2 * second : first - second > M_LN2;
    add_decision(&tally->top, chosen != best, clear);
    double lead = (first - second) / sqrt(squares / count - sum * sum / (count * count));
    if (isfinite(lead)) tally->lead += lead;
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
        if (judged->classes > 1 && (judged->origin != ORIGIN_OTHER))
            for (size_t first = 0; first < judged->elements; first += judged->classes)
                tally_row(judged, want + first, got + first, &sample);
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
    into->lead += more->lead;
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
    return tally->lead / (double)tally->top.count > 2 * by_chance;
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
        float weight = (float)(1 / sqrt(terms * scores[index].signal));
        for (const Run *run = judged->runs; run < judged->runs + judged->run_count; run++) {
            for (size_t i = run->first; i < run->first + run->count; i++) {
                float slope = 1;
                if (scores[index].kind == KIND_LOGITS)
                    slope = sigmoid(values[i]) * sigmoid(-values[i]);
                if (isfinite(values[i])) gradient[i] = weight * slope * noise_sign(start + i);
            }
        }
    }
}

const char *kind_name(OutputKind kind) {
    static const char *const names[] = {"values", "probabilities", "scores", "logits"};
    return names[kind];
}
