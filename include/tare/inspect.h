/* What a model holds: its operators and tensors, their scales and ranges, its size and its work. */
#ifndef TARE_INSPECT_H
#define TARE_INSPECT_H

#include "tare/model.h"
#include "tare/report.h"

typedef struct {
    /* Names or globs. If there are any, the report lists only the tensors that match, each with all
     * its scales. One that matches nothing is an error. */
    const char *const *tensors;
    size_t tensor_count;
} TareInspectOptions;

/* `options` may be NULL. The caller frees the report. */
TARE_API TareStatus tare_inspect(const TareModel *model, const TareInspectOptions *options,
                                 TareReport **report);

#endif
