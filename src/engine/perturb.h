/* The gradient of an operator that has no gradient step, measured by running it. */
#ifndef ENGINE_PERTURB_H
#define ENGINE_PERTURB_H

#include "engine/engine.h"

enum { MAX_PROBES = 32 };

/* Overwrites the gradient of one float32 input from those of the outputs, which go by slot and may
 * be NULL. `saved` has room for the input, and the runner keeps every tensor.
 *
 * Up to MAX_PROBES elements get their own derivatives. More are nudged in groups, which gives each
 * group's gradient the right length on average, but not the right direction: enough to tell how
 * much rounding noise matters. */
bool perturb_input(Runner *runner, const Operator *op, const Tensor *input,
                   void *const *output_gradients, float *saved, float *gradient) MUST_CHECK;

#endif
