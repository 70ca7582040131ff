/* What it costs to clip one end of one channel, on the samples and on data not yet seen.
 *
 * The samples' largest peaks give an exponential tail beyond the last of them. So a channel that
 * was seen at few positions, or in few samples, asks for headroom, and one seen at many gives up
 * its rarest values. A low end is described by its negated values. */
#ifndef QUANTIZE_EQUALIZE_TAIL_H
#define QUANTIZE_EQUALIZE_TAIL_H

#include <stddef.h>

typedef struct {
    float edge, rate;      /* `rate` values of a sample lie past `edge` */
    float decay;           /* beyond it they thin out by e over this distance */
    float growth;          /* and before it they thicken by e over this one */
    float peak, peak_rate; /* the largest value seen, and how often */
    float limit;           /* nothing past this can be told apart */
} Tail;

typedef struct {
    const float *ranked; /* TAIL_DEPTH peaks, `stride` apart */
    size_t stride, samples;
    float mean, limit;
    float positions; /* the channel's values in one sample */
} TailEvidence;

Tail tail_fit(const TailEvidence *evidence);

/* Chance has a large part in one channel's decay. Draws each toward what is usual in the tensor,
 * and gives channels that hardly fired the benefit of the doubt. `means` are negated for low ends
 * by `sign`. */
void tails_pool(Tail *tails, const float *means, float sign, size_t channels, float typical_reach);

/* The sum of the squares of what a sample loses past the threshold. */
float tail_loss(const Tail *tail, float threshold);

#endif
