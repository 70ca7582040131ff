/* The gate lets no collapsed model through. Where one fails, it promotes the fewest operators that
 * mend it. */
#ifndef QUANTIZE_GATE_H
#define QUANTIZE_GATE_H

#include "quantize/attempt.h"

/* The judged entry that fails the worst; outputs->count if all pass. */
size_t gate_failure(const TareRecipe *recipe, const Outputs *outputs, const Score *scores);

/* Says how that entry fails. */
const char *describe_failure(Arena *arena, const TareRecipe *recipe, const Judged *judged,
                             const Score *score) MUST_CHECK;

/* Replaces a failed attempt by one that passes, or fails with the culprits and the way out. The
 * study has sensitivities. */
bool promote_until_passed(Arena *arena, const Subject *subject, const Study *study,
                          const Draft *draft, Attempt *attempt) MUST_CHECK;

#endif
