#include "quantize/equalize/tail.h"

#include <math.h>

#include "quantize/calibrate/extremes.h"

/* Peaks that all agree are a saturated value, which then fills this share of the positions. */
static const float SATURATED_SHARE = 0.01F;

/* For one sample alone, as a share of its peak's distance from the mean. */
static const float BLIND_DECAY = 0.15F;

/* How far a channel's decay is drawn toward the usual one. */
static const float POOLING = 0.5F;

/* For a channel that hardly fired, as a share of the typical channel's reach. */
static const float QUIET_DECAY = 0.1F;

Tail tail_fit(const TailEvidence *evidence) {
    size_t depth = tail_depth(evidence->samples);
    float peaks[TAIL_DEPTH], excess = 0;
    for (size_t rank = 0; rank < depth; rank++) {
        float peak = fminf(evidence->ranked[rank * evidence->stride], evidence->limit);
        peaks[rank] = isfinite(peak) ? peak : evidence->mean;
    }
    Tail tail = {.edge = peaks[depth - 1],
                 .rate = (float)depth / (float)evidence->samples,
                 .peak = peaks[0],
                 .peak_rate = 1 / (float)evidence->samples,
                 .limit = evidence->limit};
    size_t above = 0;
    for (; above < depth && peaks[above] > tail.edge; above++)
        excess += peaks[above] - tail.edge;
    float reach = fmaxf(tail.edge - evidence->mean, 0);
    tail.decay = depth == 1 ? BLIND_DECAY * reach : excess / (float)MAX(above, 1);
    if (tail.decay <= 1e-3F * reach)
        tail.rate = fmaxf(tail.rate, SATURATED_SHARE * evidence->positions);
    tail.growth = reach / logf(fmaxf(evidence->positions / tail.rate, 3));
    return tail;
}

void tails_pool(Tail *tails, const float *means, float sign, size_t channels, float typical_reach) {
    float shares = 0, count = 0;
    for (size_t c = 0; c < channels; c++) {
        float reach = tails[c].peak - sign * means[c];
        if (!(reach > 0) || tails[c].edge >= tails[c].limit) continue;
        shares += tails[c].decay / reach;
        count++;
    }
    for (size_t c = 0; count > 0 && c < channels; c++) {
        Tail *tail = &tails[c];
        float reach = fmaxf(tail->peak - sign * means[c], 0);
        tail->decay += POOLING * (shares / count * reach - tail->decay);
        if (tail->edge == 0) tail->decay = fmaxf(tail->decay, QUIET_DECAY * typical_reach);
    }
}

float tail_loss(const Tail *tail, float threshold) {
    if (threshold >= tail->limit) return 0;
    float room = tail->limit - fmaxf(threshold, tail->edge), depth = tail->edge - threshold;
    float decay = MIN(tail->decay, room), loss = 0;
    if (depth > 0) {
        /* Past ten times `growth` the values have run out, and the loss grows as a square. */
        float growth = MAX(tail->growth, depth / 10), steps = depth / growth;
        loss = 2 * (decay * (decay + depth) + growth * growth * (expf(steps) - 1 - steps));
    } else if (decay > 0) {
        loss = 2 * decay * decay * expf(fmaxf(depth / tail->decay, -60));
    }
    float lost_peak = MAX(tail->peak - threshold, 0);
    return tail->rate * loss + tail->peak_rate * lost_peak * lost_peak;
}
