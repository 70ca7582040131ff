/* Quantizing a float model. */
#ifndef TARE_QUANTIZE_H
#define TARE_QUANTIZE_H

#include "tare/model.h"
#include "tare/report.h"
#include "tare/samples.h"

/* The options of a quantization. Any number of threads may use one that none is changing. */
typedef struct TareRecipe TareRecipe;

/* A recipe with every default. */
TARE_API TareStatus tare_recipe_create(TareRecipe **recipe);

/* Sets an option of `tare quantize` by its name and value there, without the dashes:
 *
 *     tare_recipe_set(recipe, "target", "micro");
 *     tare_recipe_set(recipe, "range", "image=0:255");
 *     tare_recipe_set(recipe, "augment", NULL);
 *
 * A switch takes NULL. "keep", "range", "state" and "without" add to a list. Both strings are
 * copied, and a failure leaves the recipe as it was. */
TARE_API TareStatus tare_recipe_set(TareRecipe *recipe, const char *name, const char *value);

TARE_API void tare_recipe_free(TareRecipe *recipe);

typedef struct {
    const char *name;
    const char *value; /* the form of its value, such as "NAME=LO:HI"; NULL for a switch */
    const char *help;
    bool repeats;   /* each use adds to a list */
    bool is_choice; /* the value is "a|b|c", and must be one of those words */
} TareOption;

/* Describes each option of a recipe in turn, and gives NULL past the last. */
TARE_API const TareOption *tare_recipe_option(size_t index);

/* Makes a quantized model and an account of what it cost. The caller frees both, and neither
 * depends on the arguments afterwards.
 *
 * `samples` may be NULL for the schemes that need none, and for a model from quantization-aware
 * training. `recipe`, `monitor` and `report` may be NULL. TARE_REFUSED means that no model met the
 * recipe; the message then names the culprits and the way out. */
TARE_API TareStatus tare_quantize(const TareModel *model, const TareSamples *samples,
                                  const TareRecipe *recipe, const TareMonitor *monitor,
                                  TareModel **quantized, TareReport **report);

/* The same into a file, which appears whole or not at all. A path that cannot be written, or that
 * leads to the model or to a sample, is an error before any work is done. */
TARE_API TareStatus tare_quantize_to_file(const TareModel *model, const TareSamples *samples,
                                          const TareRecipe *recipe, const TareMonitor *monitor,
                                          const char *path, TareReport **report);

#endif
