/* Inputs such as pixels take only evenly spaced values, and a scale that matches their spacing
 * rounds them exactly. */
#ifndef QUANTIZE_LATTICE_H
#define QUANTIZE_LATTICE_H

#include "quantize/calibrate/study.h"
#include "quantize/draft.h"

/* Pins the range of each input that has no more than 256 such values. */
bool pin_lattice_inputs(const Subject *subject, const Study *study, Draft *draft) MUST_CHECK;

#endif
