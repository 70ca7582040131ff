#include "engine/perturb.h"

#include <math.h>
#include <string.h>

#include "base/noise.h"
#include "base/numbers.h"

/* Of the input's typical size: well above float32's rounding, and below int8's. */
static const float RELATIVE_NUDGE = 0x1p-9F;

/* Runs the operator, and weighs its outputs by their gradients. */
static bool measure_loss(Runner *runner, const Operator *op, void *const *gradients, double *loss) {
    runner_reset(runner);
    TRY(runner_run_span(runner, op->position, op->position + 1, NULL));
    *loss = 0;
    for (size_t slot = 0; slot < op->outputs.count; slot++) {
        const float *gradient = gradients[slot];
        if (!gradient) continue;
        const float *values = runner_tensor(runner, op->outputs.items[slot]);
        for (size_t i = 0, count = tensor_elements(op->outputs.items[slot]); i < count; i++)
            if (isfinite(values[i])) *loss += (double)gradient[i] * values[i];
    }
    return true;
}

/* By the geometric mean, which a mask of -1e9 hardly moves. */
static float nudge_for(const float *values, size_t count) {
    double exponents = 0;
    size_t counted = 0;
    for (size_t i = 0; i < count; i++) {
        if (!isnormal(values[i])) continue;
        exponents += ilogbf(values[i]) + 1;
        counted++;
    }
    return ldexpf(RELATIVE_NUDGE, counted ? (int)(exponents / (double)counted) : 0);
}

bool perturb_input(Runner *runner, const Operator *op, const Tensor *input,
                   void *const *output_gradients, float *saved, float *gradient) {
    size_t count = tensor_elements(input), groups = MIN(count, (size_t)MAX_PROBES);
    float *values = runner_tensor(runner, input);
    float nudge = nudge_for(values, count);
    memcpy(saved, values, count * sizeof *saved);
    double loss, nudged_loss;
    TRY(measure_loss(runner, op, output_gradients, &loss));
    for (size_t group = 0; group < groups; group++) {
        for (size_t i = group; i < count; i += groups)
            values[i] += nudge * noise_sign(i);
        TRY(measure_loss(runner, op, output_gradients, &nudged_loss));
        double members = (double)divide_up(count - group, groups);
        float slope = (float)((nudged_loss - loss) / nudge / sqrt(members));
        for (size_t i = group; i < count; i += groups) {
            gradient[i] = isfinite(slope) ? slope * noise_sign(i) : 0;
            values[i] = saved[i];
        }
    }
    return measure_loss(runner, op, output_gradients, &loss); /* puts the outputs back */
}
