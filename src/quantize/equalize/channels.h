/* Which channels must be scaled alike if the model is to compute the same. A layer with weights can
 * give each output any gain and take any gain off each input; most other operators pass gains on.
 */
#ifndef QUANTIZE_EQUALIZE_CHANNELS_H
#define QUANTIZE_EQUALIZE_CHANNELS_H

#include "quantize/draft.h"
#include "quantize/partition.h"

/* The class of every channel whose gain must be 1. */
enum { PINNED_CLASS = 0 };

typedef struct {
    size_t *firsts; /* by tensor: the number of its first channel */
    size_t count;
    Partition partition;
} ChannelClasses;

/* `split_gates` marks, by their input tensor, the gates that gains may pass; it may be NULL. */
bool find_channel_classes(Arena *arena, const Draft *draft, const bool *split_gates,
                          ChannelClasses *classes) MUST_CHECK;

/* The same with every channel pinned. */
bool pin_every_channel(Arena *arena, const Draft *draft, ChannelClasses *classes) MUST_CHECK;

static inline size_t channel_class(const ChannelClasses *classes, const Tensor *tensor,
                                   size_t channel) {
    return partition_find(classes->partition, classes->firsts[tensor->index] + channel);
}

/* Whether each output channel is an average, a maximum or a copy of the same channel of input 0, so
 * that both gains and offsets pass. */
bool keeps_channels(const Operator *op);

/* Whether it is a CONCATENATION or a SPLIT along the channels. */
bool cuts_channels(const Operator *op);

#endif
