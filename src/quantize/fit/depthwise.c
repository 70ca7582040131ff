/* Each channel is a small problem of its own, so a strip of them is gathered and summed at once. */
#include <string.h>

#include "quantize/fit/problem.h"

/* With this many rows for each weight, a change is not chance and needs no test. */
enum { SURE_ROWS_PER_WEIGHT = 16 };

typedef struct {
    size_t first, channels, rows, taps;
    /* Each element of these is a strip, with a lane for each channel. */
    float *values, *errors;                     /* by row, then tap */
    float *mean_values, *mean_errors, *weights; /* by tap */
    float *misses;                              /* by row: what the errors cost the output */
    float *products;                            /* by tap, then tap */
    float *pulls;                               /* by tap: its sum of products with the misses */
    /* For one channel at a time. */
    float *changes, *rounding;
} Strip;

static bool lay_out(Workbench *bench, Strip *strip, Block *block) {
    size_t row = strip->taps * STRIP;
    Share shares[] = {{&strip->values, strip->rows * row},
                      {&strip->errors, strip->rows * row},
                      {&strip->mean_values, row},
                      {&strip->mean_errors, row},
                      {&strip->weights, row},
                      {&strip->misses, strip->rows * STRIP},
                      {&strip->products, strip->taps * row},
                      {&strip->pulls, row},
                      {&block->factor, block->size * block->step},
                      {&strip->changes, row},
                      {&strip->rounding, block_rounding_size(block, 1)}};
    return workbench_divide(bench, shares, COUNT_OF(shares));
}

static void sum_products(const Problem *problem, const Strip *strip) {
    const FittingKernels *kernels = problem->kernels;
    size_t rows = strip->rows, taps = strip->taps, step = taps * STRIP;
    Gathering part = layer_inputs_part(problem->inputs, 0, rows, strip->first, STRIP);
    part.row_step = step;
    part.values = strip->values;
    part.errors = strip->errors;
    kernels->gather(&part);
    kernels->centre_columns(strip->values, rows, step, strip->mean_values);
    kernels->centre_columns(strip->errors, rows, step, strip->mean_errors);
    memset(strip->weights, 0, step * sizeof *strip->weights);
    for (size_t tap = 0; tap < taps; tap++)
        memcpy(strip->weights + tap * STRIP,
               (const float *)problem->layer->weights->data +
                   linear_offset(problem->layer, strip->first, tap),
               strip->channels * sizeof *strip->weights);
    for (size_t row = 0; row < rows; row++)
        kernels->multiply_strips(strip->errors + row * step, STRIP, strip->weights, STRIP, taps,
                                 strip->misses + row * STRIP);
    for (size_t tap = 0; tap < taps; tap++) {
        const float *column = strip->values + tap * STRIP;
        kernels->multiply_strips(column, step, strip->misses, STRIP, rows,
                                 strip->pulls + tap * STRIP);
        for (size_t other = 0; other <= tap; other++)
            kernels->multiply_strips(column, step, strip->values + other * STRIP, step, rows,
                                     strip->products + tap * step + other * STRIP);
    }
}

static bool solve_strip(void *context, size_t index, int worker) {
    SCOPED_ARENA(scratch);
    const Problem *problem = context;
    size_t taps = problem->layer->taps;
    Strip strip = {index * STRIP, MIN(problem->layer->outputs - index * STRIP, (size_t)STRIP),
                   problem->inputs->all.rows, taps};
    Block block = {.outputs = 1, .channels = 1, .size = taps, .step = round_up(taps, STRIP)};
    TRY(ALLOCATE(&scratch, block.order, taps) &&
        lay_out(&problem->benches[worker], &strip, &block));
    sum_products(problem, &strip);
    bool refits = problem->refits && strip.rows >= SURE_ROWS_PER_WEIGHT * taps;
    for (size_t lane = 0; lane < strip.channels; lane++) {
        block.first_output = strip.first + lane;
        block_keep_means(problem, &block, strip.mean_values + lane, strip.mean_errors + lane,
                         STRIP);
        block_factor(problem, &block, strip.products + lane, taps * STRIP, STRIP, strip.rows);
        memset(strip.changes, 0, taps * STRIP * sizeof *strip.changes);
        for (size_t i = 0; i < taps; i++)
            strip.changes[i * STRIP] = strip.pulls[block.order[i] * STRIP + lane];
        if (refits) problem->kernels->solve(block.factor, taps, block.step, strip.changes, STRIP);
        block_round(problem, &block, 0, 1, strip.changes, STRIP, refits ? 1 : 0, strip.rounding);
    }
    return true;
}

bool solve_depthwise(const Problem *problem) {
    return pool_for(problem->pool, divide_up(problem->layer->outputs, STRIP), solve_strip,
                    (void *)problem);
}
