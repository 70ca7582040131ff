/* A model of the error at the outputs, as a function of channel gains and tensor ranges. */
#ifndef QUANTIZE_EQUALIZE_COSTS_H
#define QUANTIZE_EQUALIZE_COSTS_H

#include "quantize/calibrate/study.h"
#include "quantize/draft.h"
#include "quantize/equalize/tail.h"
#include "quantize/partition.h"

typedef struct {
    Tail *highs, *lows; /* by channel; NULL for a tensor that is never integer */
    float *gradient2;   /* with a floor, so that no channel is given up for a few quiet samples */
    float *rounding;    /* the loss from a range of width 1 */
    const float *variances;
    float high_clipping, low_clipping; /* times gradient2 and a tail's loss */
    bool is_copy;                      /* its values are rounded and clipped elsewhere */
    bool is_symmetric;
    bool is_capped;     /* by a RELU6 */
    bool feeds_weights; /* whose columns, divided by the gains, share one scale */
} TensorCosts;

/* The range is in the channel's own units, before any gain or centre. */
static inline float clipping_loss(const TensorCosts *costs, size_t channel, Range range) {
    return costs->gradient2[channel] *
           (costs->high_clipping * tail_loss(&costs->highs[channel], range.high) +
            costs->low_clipping * tail_loss(&costs->lows[channel], -range.low));
}

/* An entry for each tensor of the draft. */
bool model_costs(Arena *arena, const Subject *subject, const Study *study, const Draft *draft,
                 Partition scale_classes, TensorCosts **costs) MUST_CHECK;

/* The loss that a draft without gains or centres should have on new data from clipping. */
bool predict_clipping_loss(const Subject *subject, const Study *study, Draft *draft,
                           double *loss) MUST_CHECK;

/* The loss that rounding to the draft's ranges should cause, by tensor. */
bool predict_rounding_losses(Arena *arena, const Study *study, const Draft *draft,
                             double **losses) MUST_CHECK;

#endif
