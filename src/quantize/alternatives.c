#include "quantize/alternatives.h"

#include "quantize/equalize/costs.h"

/* The proof has few samples, so a smaller difference in loss may be chance. */
static const double CLEARLY_WORSE = 1.5;

enum { MOST_SCORED = 8 };

bool score_on_verdict(const Subject *subject, const Study *study, const Model *model,
                      Verdict verdict, Score *scores, size_t *count) {
    SCOPED_ARENA(scratch);
    SampleList samples;
    Baseline baseline;
    TRY(list_samples(&scratch, subject, study->verdicts, verdict, &samples));
    *count = samples.count;
    return !samples.count ||
           (baseline_record(&scratch, subject->runnable, &study->outputs, NULL, subject->feed,
                            samples.items, MIN(samples.count, MOST_SCORED), subject->job,
                            &baseline) &&
            fidelity_measure(&baseline, model, subject->job, scores));
}

/* The geometric mean of the outputs' noise over their signal, on all samples as they are mixed.
 * Also gives the same for the quiet ones alone. */
static bool mixed_loss(const Subject *subject, const Study *study, const Attempt *attempt,
                       double *mixed, double *quiet_alone) {
    SCOPED_ARENA(scratch);
    const Outputs *outputs = &study->outputs;
    Score *loud;
    size_t loud_count;
    TRY(ALLOCATE(&scratch, loud, outputs->count));
    TRY(score_on_verdict(subject, study, attempt->model, SAMPLE_LOUD, loud, &loud_count));
    double weight = (double)loud_count / (double)subject->usable.count;
    *mixed = *quiet_alone = 1;
    for (size_t i = 0; i < outputs->tensors.count; i++) {
        const Score *quiet = &attempt->scores[outputs->wholes[i]],
                    *rare = &loud[outputs->wholes[i]];
        double decibels_mixed =
            decibels(quiet->signal + weight * rare->signal, quiet->noise + weight * rare->noise);
        *mixed *= pow(10, -decibels_mixed / 10 / (double)outputs->tensors.count);
        *quiet_alone *=
            pow(10, -decibels(quiet->signal, quiet->noise) / 10 / (double)outputs->tensors.count);
    }
    return true;
}

static void keep_one(Attempt *attempt, Attempt other, bool takes_other) {
    arena_free(takes_other ? attempt->arena : other.arena);
    if (takes_other) *attempt = other;
}

bool try_covering_loud_samples(Arena *arena, Subject *subject, Study *study, Draft *draft,
                               Attempt *attempt) {
    double saturating, quiet_alone, covering;
    if (!study->with_loud) return true;
    TRY(mixed_loss(subject, study, attempt, &saturating, &quiet_alone));
    if (saturating < CLEARLY_WORSE * quiet_alone) return true;
    Study wide = *study;
    Draft wide_draft;
    Attempt other;
    wide.reach = *study->with_loud;
    TRY(draft_precisions(subject, &wide_draft) && draft_ranges(subject, &wide, &wide_draft));
    TRY(make_attempt(arena, subject, &wide, &wide_draft, &other));
    TRY(mixed_loss(subject, &wide, &other, &covering, &quiet_alone));
    bool covers = covering < CLEARLY_WORSE * saturating;
    keep_one(attempt, other, covers);
    if (!covers) return true;
    *study = wide;
    *draft = wide_draft;
    for (size_t sample = 0; sample < feed_count(subject->feed); sample++)
        if (study->verdicts[sample] == SAMPLE_LOUD) study->verdicts[sample] = SAMPLE_USABLE;
    return drop_skipped_samples(arena, subject, study->verdicts);
}

bool try_without_passes(Arena *arena, const Subject *subject, const Study *study,
                        const Draft *draft, Attempt *attempt) {
    TareRecipe plain_recipe = *subject->recipe;
    Subject plain_subject = *subject;
    Attempt plain;
    plain_recipe.is_fast = true;
    plain_subject.recipe = &plain_recipe;
    TRY(make_attempt(arena, &plain_subject, study, draft, &plain));
    /* The proof's samples count toward the ranges, so plain ones clip nothing there. */
    double unseen = 0;
    if (attempt->loss > CLEARLY_WORSE * plain.loss && recipe_runs(subject->recipe, PASS_RANGES))
        TRY(predict_clipping_loss(subject, study, &plain.draft, &unseen));
    keep_one(attempt, plain,
             !(attempt->loss <= CLEARLY_WORSE * (plain.loss + unseen)) && !isnan(plain.loss));
    return true;
}
