/* Will a model load, and compute rightly, on a target? No samples are needed. */
#ifndef TARE_CHECK_H
#define TARE_CHECK_H

#include "tare/model.h"
#include "tare/report.h"

typedef enum {
    TARE_TARGET_LITERT, /* with its default delegate, XNNPACK */
    TARE_TARGET_MICRO,
    TARE_TARGET_EDGETPU,
    TARE_TARGET_HEXAGON,
    TARE_TARGET_ETHOS_U,
    TARE_TARGET_COUNT,
} TareTarget;

/* In the order of TareTarget. */
#define TARE_TARGET_NAMES "litert|micro|edgetpu|hexagon|ethos-u"

/* The status is TARE_OK whatever is found: tare_report_passed is false if there is an error, that
 * is, something that will not load, will compute wrongly, or will leave the accelerator. The caller
 * frees the report, whose JSON lists the `findings`, errors first. */
TARE_API TareStatus tare_check(const TareModel *model, TareTarget target, TareReport **report);

#endif
