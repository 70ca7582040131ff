/* The account of a quantization. */
#ifndef REPORT_QUANTIZE_H
#define REPORT_QUANTIZE_H

#include "report/report.h"

/* Their result is an Account. */
extern const Renderers quantize_renderers;

#endif
