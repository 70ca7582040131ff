#ifndef REPORT_CHECK_H
#define REPORT_CHECK_H

#include "check/check.h"
#include "report/report.h"

typedef struct {
    const Target *target;
    Findings findings;
} Verdict;

extern const Renderers check_renderers;

#endif
