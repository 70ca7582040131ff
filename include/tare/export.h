/* A model as C source, for firmware that runs TFLite Micro. */
#ifndef TARE_EXPORT_H
#define TARE_EXPORT_H

#include "tare/model.h"
#include "tare/report.h"
#include "tare/samples.h"

/* All zeros is the default. */
typedef struct {
    const char *name; /* a C identifier that starts every other; NULL to take it from the path */
    const TareSamples *samples; /* for a self-test, or NULL */
    size_t test_count;          /* the most samples that it holds; 0 for 3 */
    TareMonitor monitor;
} TareExportOptions;

/* Writes one file, which is both C and C++, and appears whole or not at all. A model that would not
 * run rightly in TFLite Micro is TARE_REFUSED. `options` may be NULL. The caller frees the report.
 */
TARE_API TareStatus tare_export(const TareModel *model, const char *path,
                                const TareExportOptions *options, TareReport **report);

#endif
