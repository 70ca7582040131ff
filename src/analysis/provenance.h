/* What tare notes in the description of a model that it quantizes, so that advice can fit it. */
#ifndef ANALYSIS_PROVENANCE_H
#define ANALYSIS_PROVENANCE_H

#include "check/target.h"

typedef struct {
    const Target *target; /* NULL for a model from another quantizer */
    bool is_thorough;     /* it has had every step of default effort */
} Provenance;

bool provenance_write(Model *model, Provenance provenance) MUST_CHECK;
Provenance provenance_of(const Model *model);

#endif
