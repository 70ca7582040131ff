/* How far judged values are from the float model's. Tallies are taken a sample at a time; merged in
 * the samples' order, they give the same score on any number of threads. */
#ifndef ANALYSIS_SCORE_H
#define ANALYSIS_SCORE_H

#include "analysis/outputs.h"

/* Sums over pairs of a wanted value and the one that came. All zero is empty. */
typedef struct {
    double signal; /* wanted squared */
    double noise;  /* difference squared */
    double energy; /* came squared */
    double max_error;
} Difference;

void difference_merge(Difference *into, const Difference *more);

/* In dB, between -MAX_DECIBELS and MAX_DECIBELS, which stands for no error at all. */
enum { MAX_DECIBELS = 200 };
double decibels(double signal, double noise);
double difference_sqnr(const Difference *difference);
double difference_cosine(const Difference *difference);

typedef struct {
    uint64_t count, changed;
    uint64_t clear, clear_changed; /* those that the float model took at odds of 2 to 1 or more */
} Decisions;

/* The kind of the values shows only in the end, so each reading of them is kept. All zero is empty.
 */
typedef struct {
    size_t samples;
    Difference plain, sigmoid;
    Decisions top, signs;
    uint64_t count, negatives;
    double sum, lowest, highest;
    double leads; /* of some rows' best values over their second, in deviations */
    uint64_t lead_count;
} Tally;

typedef enum {
    KIND_VALUES,
    KIND_PROBABILITIES, /* a softmax's: each row decides on a class */
    KIND_SCORES,        /* the same before the softmax */
    KIND_LOGITS,        /* a detector's, before the sigmoid: each that is positive is a decision */
} OutputKind;

typedef struct {
    OutputKind kind;
    bool is_constant; /* the float model gave one value throughout, so the figures say little */
    double sqnr, cosine, max_error; /* of logits: after the sigmoid */
    double signal, noise;           /* likewise; the sums of squares in an average sample */
    double plain_sqnr;
    Decisions decisions; /* of logits: those that either model makes positive */
} Score;

/* Adds one sample to a tally for each of outputs->judged. Both lists go by outputs->tensors. Pass
 * the float model's values twice to learn only kinds and signals. */
void tally_sample(const Outputs *outputs, float *const *wanted, float *const *came, Tally *tallies);

void tally_merge(Tally *into, const Tally *more);

/* Gives a score for each of outputs->judged. */
void score_tallies(const Outputs *outputs, const Tally *tallies, Score *scores);

/* The entry with the lowest SQNR, constants aside; outputs->count if there is none. */
size_t score_worst(const Outputs *outputs, const Score *scores);

/* The one figure that a model is improved by: noise over signal, averaged over the entries that
 * have no parts and are not constant. */
double score_loss(const Outputs *outputs, const Score *scores);

/* A random projection to seed outputs->tensors.items[tensor] with: an error that moves the judged
 * values by e adds on average (gradient . e)^2 to score_loss(). Vary `draw` with each sweep. */
void score_seed(const Outputs *outputs, const Score *scores, size_t tensor, uint64_t draw,
                const float *values, float *gradient);

const char *kind_name(OutputKind kind);

#endif
