/* The calibration methods that --calibration names. */
#ifndef QUANTIZE_CALIBRATE_METHODS_H
#define QUANTIZE_CALIBRATE_METHODS_H

#include "quantize/calibrate/survey.h"

/* Narrows each tensor's range by the recipe's method. All but min and max take another pass. */
bool apply_calibration_method(const Subject *subject, const Survey *survey,
                              Range *ranges) MUST_CHECK;

#endif
