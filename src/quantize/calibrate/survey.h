/* One pass over the samples that shows every activation to a visitor while it is in cache. */
#ifndef QUANTIZE_CALIBRATE_SURVEY_H
#define QUANTIZE_CALIBRATE_SURVEY_H

#include "analysis/fidelity.h"
#include "quantize/subject.h"

typedef struct Survey Survey;

/* Called on many threads. `turn` is the sample's place in the list. */
typedef void Visitor(void *context, const Tensor *tensor, const float *values, size_t turn,
                     int worker);

/* What else a pass records. */
typedef struct {
    uint8_t *verdicts;        /* by sample: those that are not finite are marked as broken */
    const Baseline *baseline; /* is given the held-out samples */
} SurveyNotes;

/* `kept` marks the tensors that a baseline needs. */
bool survey_create(Arena *arena, const Subject *subject, const bool *kept,
                   Survey **survey) MUST_CHECK;

/* Under --augment, each image is shown twice in its turn: as it is, then relit. Samples with a
 * value that is not finite are not run. `notes` may be NULL. */
bool survey_run(const Survey *survey, SampleList samples, Visitor *visit, void *context,
                const SurveyNotes *notes) MUST_CHECK;

#endif
