#include "quantize/fit/problem.h"

#include <string.h>

/* Correlations that few rows show are mostly chance, and error pushed into an input that these
 * samples left quiet comes back on others. So each variance is raised: by a share of itself that
 * grows as rows get scarce, and by a share of the mean variance. */
static const float SCARCITY_DAMPING = 0.15F, MEAN_DAMPING = 3e-4F;

/* With few weights, some scales round far more kindly than others. */
enum { MOST_CANDIDATES = STRIP, CANDIDATE_WEIGHTS = 512 };
static const float LOWEST_CANDIDATE = 0.98F, CANDIDATE_SPREAD = 0.1F;

/* Where the error of a mean over the rows would be felt at more positions than this, the means over
 * whole channels serve better, though they ignore the borders. */
enum { MOST_POSITIONS_FOR_ROW_MEANS = 256 };

bool workbench_divide(Workbench *bench, const Share *shares, size_t count) {
    size_t floats = 0;
    for (size_t i = 0; i < count; i++)
        floats += round_up(shares[i].floats, STRIP);
    if (!bench->memory || bench->size < floats) {
        arena_free(bench->arena);
        bench->size = MAX(floats, 2 * bench->size);
        TRY(ALLOCATE(bench->arena, bench->memory, bench->size));
    }
    float *next = bench->memory;
    for (size_t i = 0; i < count; i++) {
        *shares[i].array = next;
        next += round_up(shares[i].floats, STRIP);
    }
    return true;
}

void block_factor(const Problem *problem, Block *block, const float *products, size_t row_step,
                  size_t column_step, size_t rows) {
    size_t size = block->size, diagonal_step = row_step + column_step, *order = block->order;
    float total = 0;
    for (size_t i = 0; i < size; i++) {
        float variance = products[i * diagonal_step];
        size_t place = i;
        for (; place > 0 && products[order[place - 1] * diagonal_step] > variance; place--)
            order[place] = order[place - 1];
        order[place] = i;
        total += variance;
    }
    float step = problem->inputs->all.affine.scale;
    float added = MEAN_DAMPING * total / (float)size + step * step;
    float raised = 1 + SCARCITY_DAMPING * (float)size / (float)rows;
    memset(block->factor, 0, size * block->step * sizeof *block->factor);
    for (size_t i = 0; i < size; i++) {
        float *row = block->factor + i * block->step;
        for (size_t j = i; j < size; j++)
            row[j] = products[MAX(order[i], order[j]) * row_step +
                              MIN(order[i], order[j]) * column_step];
        row[i] = row[i] * raised + added;
    }
    problem->kernels->factor(block->factor, size, block->step);
}

void block_keep_means(const Problem *problem, const Block *block, const float *values,
                      const float *errors, size_t step) {
    const LayerInputs *inputs = problem->inputs;
    const Linear *layer = problem->layer;
    bool has_borders = layer->taps > 1 && inputs->positions <= MOST_POSITIONS_FOR_ROW_MEANS;
    size_t first = linear_first_input(layer, block->first_output) + block->first_channel;
    for (size_t i = 0; i < block->size; i++) {
        size_t at = i / block->channels * linear_inputs(layer) + first + i % block->channels;
        if (inputs->has_every_row || has_borders) problem->tap_values[at] = values[i * step];
        if (inputs->has_every_row) problem->tap_errors[at] = errors[i * step];
    }
}

static size_t most_candidates(const Block *block) {
    return CLAMP(CANDIDATE_WEIGHTS / block->size, 1, MOST_CANDIDATES);
}

/* A scale serves all the weights of an output, so only a block that has them all may choose it. */
static bool chooses_scales(const Problem *problem, const Block *block) {
    return problem->scale_bounds && block->channels == problem->layer->depth;
}

size_t block_rounding_size(const Block *block, size_t outputs) {
    return (2 * block->size + 2) * round_up(outputs * most_candidates(block), STRIP);
}

/* A column for each candidate scale of each output. */
typedef struct {
    size_t candidates, width;
    float *targets, *codes, *scales, *losses;
} Trials;

static void choose_candidates(const Problem *problem, const Block *block, size_t output,
                              const Trials *trials, size_t column) {
    trials->scales[column] = problem->scales[output];
    if (!chooses_scales(problem, block)) return;
    float peak = 0;
    for (size_t i = 0; i < block->size; i++)
        peak = MAX(fabsf(trials->targets[i * trials->width + column]), peak);
    float scale = tare_affine_symmetric(-peak, peak, TARE_CODES_INT8).scale;
    Range bounds = problem->scale_bounds[output];
    for (size_t k = 0; k < trials->candidates; k++) {
        float factor = LOWEST_CANDIDATE + CANDIDATE_SPREAD * (float)k / (float)trials->candidates;
        trials->scales[column + k] =
            fmaxf(fminf(k ? scale * factor : scale, bounds.high), bounds.low);
    }
}

static void round_to_nearest(const Block *block, const Trials *trials) {
    for (size_t i = 0; i < block->size * trials->width; i++) {
        TareAffine affine = {trials->scales[i % trials->width], 0, -INT8_MAX, INT8_MAX};
        trials->codes[i] = (float)tare_affine_quantize(affine, trials->targets[i], TARE_ROUND_AWAY);
    }
}

static void keep_best(const Problem *problem, const Block *block, size_t first, size_t outputs,
                      const Trials *trials) {
    size_t best[MOST_ROUNDED_OUTPUTS], output_step = linear_offset(problem->layer, 1, 0);
    for (size_t o = 0; o < outputs; o++) {
        best[o] = o * trials->candidates;
        for (size_t column = best[o] + 1; column < (o + 1) * trials->candidates; column++)
            if (trials->losses[column] < trials->losses[best[o]]) best[o] = column;
        problem->scales[block->first_output + first + o] = trials->scales[best[o]];
    }
    for (size_t i = 0; i < block->size; i++) {
        int8_t *codes = problem->codes + block_offset(problem, block, first, block->order[i]);
        for (size_t o = 0; o < outputs; o++)
            codes[o * output_step] = (int8_t)trials->codes[i * trials->width + best[o]];
    }
}

void block_round(const Problem *problem, const Block *block, size_t first, size_t outputs,
                 const float *changes, size_t change_step, float share, float *scratch) {
    size_t size = block->size, output_step = linear_offset(problem->layer, 1, 0);
    size_t candidates =
        problem->feeds_back && chooses_scales(problem, block) ? most_candidates(block) : 1;
    size_t width = round_up(outputs * candidates, STRIP);
    Trials trials = {candidates, width, scratch, scratch + size * width,
                     scratch + 2 * size * width};
    trials.losses = trials.scales + width;
    memset(scratch, 0, size * width * sizeof *scratch);
    for (size_t i = 0; i < size; i++) {
        const float *weights = (const float *)problem->layer->weights->data +
                               block_offset(problem, block, first, block->order[i]);
        for (size_t o = 0; o < outputs; o++) {
            float change = share > 0 ? share * changes[i * change_step + o] : 0;
            for (size_t k = 0; k < candidates; k++)
                trials.targets[i * width + o * candidates + k] = weights[o * output_step] + change;
        }
    }
    for (size_t column = 0; column < width; column++)
        trials.scales[column] = 1;
    for (size_t o = 0; o < outputs; o++)
        choose_candidates(problem, block, block->first_output + first + o, &trials, o * candidates);
    if (problem->feeds_back)
        problem->kernels->round_with_feedback(block->factor, size, block->step, trials.targets,
                                              width, trials.scales, trials.codes, trials.losses);
    else
        round_to_nearest(block, &trials);
    keep_best(problem, block, first, outputs, &trials);
}
