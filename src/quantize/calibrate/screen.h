/* Sorting the samples: which are skipped, which are fitted to, and which prove the result. */
#ifndef QUANTIZE_CALIBRATE_SCREEN_H
#define QUANTIZE_CALIBRATE_SCREEN_H

#include "quantize/subject.h"

typedef enum { SAMPLE_USABLE, SAMPLE_BROKEN, SAMPLE_OUTLYING, SAMPLE_LOUD } Verdict;

/* The largest magnitude, but for a mask's -inf. A sample is broken where this is not finite. */
float input_peak(const Subject *subject, const Tensor *input, const float *values);

/* Marks the few samples whose values dwarf all the others', and those that are not finite. */
bool screen_samples(const Subject *subject, uint8_t *verdicts) MUST_CHECK;

/* How many may be kept with their float outputs. */
size_t most_samples_in_memory(const Subject *subject);

/* Fills the subject's lists from a verdict for each sample of its feed. Fails if none is usable. */
bool deal_samples(Arena *arena, Subject *subject, const uint8_t *verdicts) MUST_CHECK;

/* Takes samples that have since been found broken out of the usable and the fitting ones. */
bool drop_skipped_samples(Arena *arena, Subject *subject, const uint8_t *verdicts) MUST_CHECK;

/* The samples with that verdict. */
bool list_samples(Arena *arena, const Subject *subject, const uint8_t *verdicts, Verdict verdict,
                  SampleList *list) MUST_CHECK;

static inline bool is_skipped(Verdict verdict) {
    return verdict == SAMPLE_BROKEN || verdict == SAMPLE_OUTLYING;
}

void warn_of_skipped_samples(const Subject *subject, const uint8_t *verdicts);

#endif
