/* All of tare. Each header is the manual of its topic. */
#ifndef TARE_TARE_H
#define TARE_TARE_H

#include "tare/affine.h"
#include "tare/arrays.h"
#include "tare/base.h"
#include "tare/bench.h"
#include "tare/check.h"
#include "tare/compare.h"
#include "tare/engine.h"
#include "tare/export.h"
#include "tare/inspect.h"
#include "tare/model.h"
#include "tare/params.h"
#include "tare/quantize.h"
#include "tare/report.h"
#include "tare/run.h"
#include "tare/samples.h"

#endif
