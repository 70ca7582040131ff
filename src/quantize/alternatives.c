#include "quantize/alternatives.h"

#include "quantize/equalize/costs.h"
#include "quantize/jury.h"

/* A few samples often carry most of the error, so a smaller difference in loss may be chance. */
static const double CLEARLY_WORSE = 1.5;

/* Loud events are real data, so covering them wins a close call. */
static const double WORSE_COVERED = 1.25;

static bool call_jury(Arena *arena, const Subject *subject, const Study *study, Baseline *jury) {
    size_t more = subject_affordable_samples(subject, subject->held_out.count, 0.5);
    return jury_of_usable(arena, subject, study, subject->held_out.count + more, jury);
}

static void keep_one(Attempt *attempt, Attempt other, bool takes_other) {
    arena_free(takes_other ? attempt->arena : other.arena);
    if (takes_other) *attempt = other;
}

typedef struct {
    Baseline quiet, loud;
    double loud_weight; /* how many loud samples there are for each quiet one */
} Mixture;

/* Geometric means of the outputs' noise over their signal. */
typedef struct {
    double mixed, quiet_alone;
} Losses;

static bool measure_mixture(const Subject *subject, const Mixture *mixture, const Model *model,
                            Losses *losses) {
    SCOPED_ARENA(scratch);
    const Outputs *outputs = mixture->quiet.outputs;
    Score *quiets, *louds;
    TRY(jury_scores(&scratch, subject, &mixture->quiet, model, &quiets));
    TRY(jury_scores(&scratch, subject, &mixture->loud, model, &louds));
    double weight = mixture->loud_weight, mixed = 0, alone = 0;
    for (size_t i = 0; i < outputs->tensors.count; i++) {
        const Score *quiet = &quiets[outputs->wholes[i]], *loud = &louds[outputs->wholes[i]];
        mixed +=
            decibels(quiet->signal + weight * loud->signal, quiet->noise + weight * loud->noise);
        alone += decibels(quiet->signal, quiet->noise);
    }
    double divisor = -10.0 * (double)outputs->tensors.count;
    *losses = (Losses){pow(10, mixed / divisor), pow(10, alone / divisor)};
    return true;
}

bool try_covering_loud_samples(Arena *arena, Subject *subject, Study *study, Draft *draft,
                               Attempt *attempt) {
    if (!study->with_loud) return true;
    SCOPED_ARENA(scratch);
    Mixture mixture;
    Losses saturating, covering;
    size_t loud_count;
    TRY(call_jury(&scratch, subject, study, &mixture.quiet));
    TRY(jury_of_verdict(&scratch, subject, study, SAMPLE_LOUD, &mixture.loud, &loud_count));
    mixture.loud_weight = (double)loud_count / (double)subject->usable.count;
    TRY(measure_mixture(subject, &mixture, attempt->model, &saturating));
    if (saturating.mixed < CLEARLY_WORSE * saturating.quiet_alone) return true;
    Study wide = *study;
    Draft wide_draft;
    Attempt other;
    wide.reach = *study->with_loud;
    TRY(draft_precisions(subject, &wide_draft) && draft_ranges(subject, &wide, &wide_draft));
    TRY(make_attempt(arena, subject, &wide, &wide_draft, &other));
    TRY(measure_mixture(subject, &mixture, other.model, &covering));
    bool covers = covering.mixed < WORSE_COVERED * saturating.mixed;
    keep_one(attempt, other, covers);
    if (!covers) return true;
    *study = wide;
    *draft = wide_draft;
    for (size_t sample = 0; sample < feed_count(subject->feed); sample++)
        if (study->verdicts[sample] == SAMPLE_LOUD) study->verdicts[sample] = SAMPLE_USABLE;
    return drop_skipped_samples(arena, subject, study->verdicts);
}

static bool is_clearly_worse(double loss, double other) {
    return !(loss <= CLEARLY_WORSE * other) && !isnan(other);
}

static bool jury_prefers_plain(const Subject *subject, const Study *study, const Attempt *attempt,
                               Attempt *plain, bool *prefers) {
    SCOPED_ARENA(scratch);
    Baseline jury;
    Score *scores, *plain_scores;
    TRY(call_jury(&scratch, subject, study, &jury));
    TRY(jury_scores(&scratch, subject, &jury, attempt->model, &scores));
    TRY(jury_scores(&scratch, subject, &jury, plain->model, &plain_scores));
    double loss, plain_loss, unseen = 0;
    TRY(study_loss(study, scores, &loss) && study_loss(study, plain_scores, &plain_loss));
    /* Every sample counts toward the ranges, so plain ones clip nothing here. */
    if (recipe_runs(subject->recipe, PASS_RANGES))
        TRY(predict_clipping_loss(subject, study, &plain->draft, &unseen));
    *prefers = is_clearly_worse(loss, plain_loss + unseen);
    return true;
}

bool try_without_passes(Arena *arena, const Subject *subject, const Study *study,
                        const Draft *draft, Attempt *attempt) {
    Attempt plain;
    TRY(make_plain_attempt(arena, subject, study, draft, &plain));
    bool takes_plain = is_clearly_worse(attempt->loss, plain.loss);
    if (takes_plain) TRY(jury_prefers_plain(subject, study, attempt, &plain, &takes_plain));
    keep_one(attempt, plain, takes_plain);
    return true;
}
