#include "quantize/gate.h"

#include "quantize/promote.h"

/* Rounding flips close calls in any model. A collapsed one flips those that were not close. */
static const double MOST_CLEAR_CHANGED = 0.3;
enum { LEAST_EVIDENCE = 3, NAMED_CULPRITS = 3, MOST_TO_THIN = 8 };

/* Past this share of its arithmetic in float, a model is not quantized in any useful sense. */
static const double MOST_FLOAT_WORK = 0.5;

static bool loses_decisions(const Score *score) {
    const Decisions *decisions = &score->decisions;
    return decisions->clear_changed >= LEAST_EVIDENCE &&
           (double)decisions->clear_changed > MOST_CLEAR_CHANGED * (double)decisions->clear;
}

size_t gate_failure(const TareRecipe *recipe, const Outputs *outputs, const Score *scores) {
    if (!recipe_is_gated(recipe)) return outputs->count;
    size_t worst = score_worst(outputs, scores);
    if (worst < outputs->count && !(scores[worst].sqnr >= recipe->min_sqnr)) return worst;
    for (size_t i = 0; i < outputs->count; i++)
        if (loses_decisions(&scores[i])) return i;
    return outputs->count;
}

const char *describe_failure(Arena *arena, const TareRecipe *recipe, const Judged *judged,
                             const Score *score) {
    if (score->sqnr >= recipe->min_sqnr)
        return arena_format(arena, "output \"%s\" changes %llu of %llu clear decisions",
                            judged->name, (unsigned long long)score->decisions.clear_changed,
                            (unsigned long long)score->decisions.clear);
    return arena_format(arena,
                        "output \"%s\" has an SQNR of %.1f dB, under the %g dB of --min-sqnr",
                        judged->name, score->sqnr, recipe->min_sqnr);
}

typedef struct {
    Arena *arena;
    const Subject *subject;
    const Study *study;
    const Draft *draft;
    Suspects culprits, suspects; /* the same, by their share of the error and by their worth */
    bool *chosen;                /* by suspect */
    TareType precision;
    Attempt *best; /* the latest that passed, once one has */
    bool has_passed;
} Search;

static bool try_chosen(Search *search, bool *passes) {
    SCOPED_ARENA(scratch);
    const Subject *subject = search->subject;
    const Outputs *outputs = &search->study->outputs;
    Draft draft;
    Attempt attempt;
    TRY(draft_clone(&scratch, search->draft, &draft));
    for (size_t i = 0; i < search->suspects.count; i++)
        if (search->chosen[i])
            TRY(promote_tensor(subject->recipe, &draft, search->suspects.items[i].tensor,
                               search->precision));
    *passes = false;
    if (float_work_share(&draft) > fmax(MOST_FLOAT_WORK, float_work_share(search->draft)))
        return true;
    TRY(make_attempt(search->arena, subject, search->study, &draft, &attempt));
    *passes = gate_failure(subject->recipe, outputs, attempt.scores) == outputs->count;
    arena_free(*passes ? search->best->arena : attempt.arena);
    if (*passes) *search->best = attempt;
    search->has_passed |= *passes;
    return true;
}

static bool try_first(Search *search, size_t count, bool *passes) {
    for (size_t i = 0; i < search->suspects.count; i++)
        search->chosen[i] = i < count;
    return try_chosen(search, passes);
}

/* The fewest of the costliest tensors that do, and then whichever of those are not needed. */
static bool search_promotions(Search *search) {
    size_t too_few = 0, enough = 0, all = search->suspects.count;
    while (!enough && too_few < all) {
        size_t count = CLAMP(2 * too_few, 1, all);
        bool passes;
        TRY(try_first(search, count, &passes));
        *(passes ? &enough : &too_few) = count;
    }
    while (enough > too_few + 1 + enough / MOST_TO_THIN) {
        size_t count = (too_few + enough) / 2;
        bool passes;
        TRY(try_first(search, count, &passes));
        *(passes ? &enough : &too_few) = count;
    }
    for (size_t i = 0; i < all; i++)
        search->chosen[i] = i < enough;
    for (size_t i = enough; enough <= MOST_TO_THIN && i-- > 1;) {
        bool passes;
        search->chosen[i - 1] = false;
        TRY(try_chosen(search, &passes));
        search->chosen[i - 1] = !passes;
    }
    return true;
}

static const char *way_out(const TareRecipe *recipe, const Judged *judged) {
    const Target *target = recipe->target;
    if (judged->is_part && recipe->output_type != TARE_FLOAT32)
        return target->float_operators
                   ? "The parts of that output share one scale: give each its own with "
                     "--split-outputs, or use --io float"
                   : "The parts of that output share one scale: give each its own with "
                     "--split-outputs";
    bool may_go_float = target->float_operators &&
                        (recipe->input_type != TARE_FLOAT32 || !recipe_allows_float(recipe));
    bool may_go_wide = recipe->scheme == SCHEME_INT8 && target_takes_16x8(target);
    if (may_go_float)
        return may_go_wide ? "Try --io float or --scheme 16x8, or accept the error with --min-sqnr"
                           : "Try --io float, or accept the error with --min-sqnr";
    if (target->float16_weights)
        return "Try --scheme float16, or more and better samples, or accept the error with "
               "--min-sqnr";
    return may_go_wide ? "Try --scheme 16x8, or more and better samples, or accept the error with "
                         "--min-sqnr"
                       : "Try more and better samples, or accept the error with --min-sqnr";
}

static bool refuse(Arena *arena, const Search *search) {
    const TareRecipe *recipe = search->subject->recipe;
    const Outputs *outputs = &search->study->outputs;
    size_t failed = gate_failure(recipe, outputs, search->best->scores);
    const char *failure =
        describe_failure(arena, recipe, &outputs->judged[failed], &search->best->scores[failed]);
    const char *culprits = "";
    Suspects suspects = search->culprits;
    for (size_t i = 0; culprits && i < MIN(suspects.count, NAMED_CULPRITS); i++) {
        const Suspect *suspect = &suspects.items[i];
        culprits =
            arena_format(arena, "%s%s \"%.120s\" (%.0f%%)%s", culprits,
                         i ? "," : " Most of the rounding error arises in",
                         search->draft->graph->tensors[suspect->tensor]->name, 100 * suspect->share,
                         i + 1 == MIN(suspects.count, NAMED_CULPRITS) ? "." : "");
    }
    TRY(failure && culprits);
    return FAIL(TARE_REFUSED, "%s, and no promotion that is allowed mends it.%s %s", failure,
                culprits, way_out(recipe, &outputs->judged[failed]));
}

bool promote_until_passed(Arena *arena, const Subject *subject, const Study *study,
                          const Draft *draft, Attempt *attempt) {
    SCOPED_ARENA(scratch);
    const TareRecipe *recipe = subject->recipe;
    Search search = {arena, subject, study, draft, .precision = TARE_INT16, .best = attempt};
    /* Without priorities, the outputs that fail count most. */
    Study unweighed = *study;
    unweighed.priorities = NULL;
    if (study->priorities) TRY(study_sensitivity(&scratch, subject, &unweighed));
    TRY(rank_suspects(&scratch, &unweighed, &attempt->draft, &search.culprits));
    search.suspects = search.culprits;
    TRY(DUPLICATE(&scratch, search.suspects.items, search.culprits.items, search.culprits.count));
    put_cheap_suspects_first(subject->runnable, search.suspects);
    TRY(ALLOCATE(&scratch, search.chosen, search.suspects.count));
    if (recipe_activation_type(recipe) == TARE_INT8) TRY(search_promotions(&search));
    search.precision = recipe->target->float16_weights ? TARE_FLOAT16 : TARE_FLOAT32;
    if (!search.has_passed && recipe_allows_float(recipe)) TRY(search_promotions(&search));
    return search.has_passed || refuse(&scratch, &search);
}
