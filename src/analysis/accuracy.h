/* Top-1 and top-5 accuracy of both models against labels. */
#ifndef ANALYSIS_ACCURACY_H
#define ANALYSIS_ACCURACY_H

#include "analysis/comparison.h"

typedef struct {
    size_t before, after; /* samples that each model gets right */
    size_t lost, won;     /* those that only one does */
} HitCounts;

/* All zero is empty. */
typedef struct {
    size_t samples;
    HitCounts top1, top5;
    size_t shifted; /* samples whose float class is their label plus one */
} LabelTally;

/* The output that gives one class for each sample; NULL if there is none. */
const Judged *classifier_of(const Outputs *outputs, const Score *scores);

/* One value stands for two classes. */
size_t class_count(const Judged *classifier);

/* The label is below class_count(). Of equal scores the first is the better, as in argmax. */
void tally_label(const Judged *classifier, const float *wanted, const float *came, size_t label,
                 LabelTally *tally);

/* Leaves out the output's name. */
Accuracy accuracy_of(const Judged *classifier, const LabelTally *tally);

#endif
