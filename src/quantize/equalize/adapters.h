/* An adapter is a MUL by a constant, added where values need gains that no layer can give them:
 * input features in unlike units, or a small part of a concatenation. */
#ifndef QUANTIZE_EQUALIZE_ADAPTERS_H
#define QUANTIZE_EQUALIZE_ADAPTERS_H

#include "quantize/calibrate/study.h"
#include "quantize/draft.h"

/* Each starts as a product with 1. */
bool insert_adapters(const Subject *subject, const Study *study, Draft *draft) MUST_CHECK;

/* Makes an adapter give its output's gains and centres, or removes it if there are none. */
bool finish_adapter(Draft *draft, Operator *op) MUST_CHECK;

#endif
