/* Fitting one layer's integer weights. It falls into blocks that are solved apart: some outputs,
 * and some input channels at every tap. */
#ifndef QUANTIZE_FIT_PROBLEM_H
#define QUANTIZE_FIT_PROBLEM_H

#include "quantize/fit/inputs.h"

/* Memory that one thread reuses from block to block. */
typedef struct {
    Arena *arena;
    float *memory;
    size_t size;
    void *product_scratch;
} Workbench;

typedef struct {
    float **array;
    size_t floats;
} Share;

/* Points each array at aligned room that holds anything. What the bench held before is lost. */
bool workbench_divide(Workbench *bench, const Share *shares, size_t count) MUST_CHECK;

typedef struct {
    const Backend *backend;
    const FittingKernels *kernels;
    Pool *pool;
    Workbench *benches; /* one for each thread, and one more that they share */
    bool refits, feeds_back;

    const Linear *layer; /* in float */
    const LayerInputs *inputs;
    const Range *scale_bounds; /* by output; NULL if the scales must stay as they are */

    /* The results. They start as the nearest codes, and as the channels' means. */
    float *scales;
    int8_t *codes;
    float *tap_values, *tap_errors; /* by tap, then input channel: the mean that the tap reads */
} Problem;

typedef struct {
    size_t first_output, outputs;
    size_t first_channel, channels; /* within the outputs' group */
    size_t size;                    /* taps * channels: the weights of one output */
    size_t step;                    /* the same in whole strips */
    size_t *order;                  /* the weights, by rising variance of their inputs */
    float *factor;                  /* U, where U^T U is the inputs' covariance in that order */
} Block;

/* Where one of a block's weights is among the layer's. */
static inline size_t block_offset(const Problem *problem, const Block *block, size_t output,
                                  size_t weight) {
    return linear_offset(problem->layer, block->first_output + output, weight / block->channels) +
           block->first_channel + weight % block->channels;
}

/* Fills in the order and the factor from the lower triangle of the sums of products of `rows`
 * centred inputs. Element (i, j) is at products[i * row_step + j * column_step]. */
void block_factor(const Problem *problem, Block *block, const float *products, size_t row_step,
                  size_t column_step, size_t rows);

/* Records the means of a block's gathered values and errors, which are `step` apart. */
void block_keep_means(const Problem *problem, const Block *block, const float *values,
                      const float *errors, size_t step);

enum { MOST_ROUNDED_OUTPUTS = 64 };

/* The floats of scratch that block_round needs. */
size_t block_rounding_size(const Block *block, size_t outputs);

/* Rounds `outputs` of the block's outputs, from `first` on, to their weights plus `share` times
 * `changes`, which has a row for each weight in the block's order. */
void block_round(const Problem *problem, const Block *block, size_t first, size_t outputs,
                 const float *changes, size_t change_step, float share, float *scratch);

/* For layers that read many channels for each output, and for those that read one. */
bool solve_dense(const Problem *problem) MUST_CHECK;
bool solve_depthwise(const Problem *problem) MUST_CHECK;

/* The most weights of one output that solve_dense takes together. */
size_t dense_block_size(const Linear *layer);

#endif
