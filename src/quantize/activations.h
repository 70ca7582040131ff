/* The schemes that quantize activations: int8 and 16x8. */
#ifndef QUANTIZE_ACTIVATIONS_H
#define QUANTIZE_ACTIVATIONS_H

#include "quantize/account.h"

/* Gives a copy of the subject's model in which its graph is quantized. At fast effort the result is
 * NULL if it fails the gate, since mending it takes default effort. The account is made in its own
 * arena. */
bool quantize_activations(Arena *arena, Subject *subject, Arena *account_arena,
                          GraphAccount *account, Model **quantized) MUST_CHECK;

#endif
