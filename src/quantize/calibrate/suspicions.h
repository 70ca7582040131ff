/* Warnings about samples that cannot be what the model will really see. */
#ifndef QUANTIZE_CALIBRATE_SUSPICIONS_H
#define QUANTIZE_CALIBRATE_SUSPICIONS_H

#include "analysis/fidelity.h"
#include "quantize/calibrate/extremes.h"

/* Too few, constant, noise, or unlike the normalization that the model states. */
void warn_of_doubtful_samples(const Subject *subject, const Extremes *extremes,
                              const Baseline *baseline);

/* `ranges` are the calibrated ones, by tensor. */
void warn_of_narrow_pins(const Subject *subject, const Range *ranges);

#endif
