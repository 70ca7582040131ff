/* A few samples may drive some part of the graph far harder than the rest do: padding in audio, or
 * an image that sets off a detector's last layers. Ranges that cover them cost all other samples
 * bits, so it is worth trying to let them saturate. */
#ifndef QUANTIZE_CALIBRATE_LOUDNESS_H
#define QUANTIZE_CALIBRATE_LOUDNESS_H

#include "quantize/subject.h"

/* The inputs, and then equal runs of operators. */
enum { SECTIONS = 9 };

/* Of one sample. */
typedef struct {
    float log_peaks[SECTIONS]; /* summed over the section's tensors */
    float tensors[SECTIONS];
} Loudness;

void loudness_add(Loudness *loudness, const Graph *graph, const Tensor *tensor, float peak);

/* `loudness` has an entry for each sample of the feed. Gives the number that it marks. */
bool mark_loud_samples(const Subject *subject, const Loudness *loudness, uint8_t *verdicts,
                       size_t *marked) MUST_CHECK;

#endif
