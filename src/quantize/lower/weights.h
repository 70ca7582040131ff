/* The integer weights and bias of a layer. */
#ifndef QUANTIZE_LOWER_WEIGHTS_H
#define QUANTIZE_LOWER_WEIGHTS_H

#include "quantize/linear.h"
#include "quantize/recipe.h"

/* Codes for a whole array, with ties away from zero. */
void quantize_values(const Backend *backend, const float *values, size_t count, TareAffine affine,
                     TareType type, void *codes);

Range constant_range(const Tensor *constant);

/* Whether the recipe and its target let this operator's weights have a scale for each output. */
bool takes_channel_scales(const TareRecipe *recipe, const Operator *op);

/* Each output's largest weight over 127, for a layer with float weights. */
bool natural_weight_scales(const Backend *backend, const Linear *layer, float *scales) MUST_CHECK;

/* Raises each of those scales to the one that training left its weights on, if there is one. */
void find_learned_scales(const Linear *layer, float *scales);

/* The least weight scale at which the bias fits its accumulator with room to spare. The layer's
 * data must be integer already. */
float least_scale_for_bias(const Linear *layer, float bias);

/* The weight scales at which runtimes can requantize to the layer's integer output. */
Range legal_weight_scales(const Linear *layer);

/* Makes every scale the largest of them. */
void level_scales(float *scales, size_t count);

/* The float weights, each rounded to its nearest code. */
void round_weights(const Backend *backend, const Linear *layer, const float *scales, int8_t *codes);

/* Makes `weights` hold these codes. Both arrays must outlive it. */
bool store_weights(Arena *arena, const Linear *layer, Tensor *weights, const int8_t *codes,
                   const float *scales, bool per_channel) MUST_CHECK;

/* Makes the layer's bias hold these values at the product of its data's and weights' scales. */
bool store_bias(Arena *arena, const Linear *layer, const float *biases) MUST_CHECK;

#endif
