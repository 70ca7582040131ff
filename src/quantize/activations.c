#include "quantize/activations.h"

#include "quantize/alternatives.h"
#include "quantize/calibrate/priorities.h"
#include "quantize/calibrate/suspicions.h"
#include "quantize/callees.h"
#include "quantize/gate.h"
#include "quantize/jury.h"
#include "quantize/learned.h"
#include "quantize/rewrite/rewrite.h"

static bool prepare(Arena *arena, Subject *subject) {
    Graph *runnable;
    if (recipe_runs(subject->recipe, PASS_REWRITE))
        TRY(rewrite_graph(subject->recipe, subject->graph));
    TRY(settle_copy(arena, subject->graph, &runnable));
    subject->runnable = runnable;
    return true;
}

static bool set_priorities(Arena *arena, const Subject *subject, const Draft *draft, Study *study) {
    SCOPED_ARENA(scratch);
    Attempt plain;
    return study->outputs.count < 2 ||
           (make_plain_attempt(&scratch, subject, study, draft, &plain) &&
            choose_priorities(arena, &study->outputs, plain.scores, &study->priorities));
}

/* On a few samples a failure may be chance, and an output that seldom fires may show nothing. Fast
 * effort has so few that a figure near the bar is in doubt too. */
static bool is_in_doubt(const TareRecipe *recipe, const Outputs *outputs, const Score *scores) {
    enum { CLOSE_DECIBELS = 8 };
    TareRecipe stricter = *recipe;
    if (recipe->is_fast) stricter.min_sqnr += CLOSE_DECIBELS;
    for (size_t i = 0; recipe_is_gated(recipe) && i < outputs->count; i++)
        if (scores[i].is_constant) return true;
    return gate_failure(&stricter, outputs, scores) < outputs->count;
}

static bool widen_proof(Arena *arena, const Subject *subject, Study *study, Attempt *attempt) {
    enum { WIDE_PROOF = 64 };
    Baseline jury;
    TRY(jury_of_usable(arena, subject, study, WIDE_PROOF, &jury));
    study->baseline = jury;
    return jury_scores(attempt->arena, subject, &jury, attempt->model, &attempt->scores);
}

bool quantize_activations(Arena *arena, Subject *subject, Arena *account_arena,
                          GraphAccount *account, Model **quantized) {
    const TareRecipe *recipe = subject->recipe;
    Study study;
    Draft draft;
    Attempt attempt;
    *quantized = NULL;
    REQUIRE(subject->feed || has_learned_ranges(subject->graph),
            "--scheme %s needs samples of the model's real input; give them with --data",
            scheme_name(recipe->scheme));
    TRY(prepare(arena, subject) && draft_precisions(subject, &draft));
    if (!subject->feed) {
        TRY(draft_ranges(subject, NULL, &draft) &&
            make_attempt(arena, subject, NULL, &draft, &attempt));
        *quantized = attempt.model;
        return account_for_attempt(account_arena, subject, NULL, &draft, &attempt, account);
    }
    TRY(study_subject(arena, subject, &study) && draft_ranges(subject, &study, &draft));
    if (!recipe->is_fast)
        TRY(set_priorities(arena, subject, &draft, &study) &&
            study_sensitivity(arena, subject, &study));
    TRY(make_attempt(arena, subject, &study, &draft, &attempt));
    TRY(try_covering_loud_samples(arena, subject, &study, &draft, &attempt));
    if (!recipe->is_fast) TRY(try_without_passes(arena, subject, &study, &draft, &attempt));
    if (is_in_doubt(recipe, &study.outputs, attempt.scores))
        TRY(widen_proof(arena, subject, &study, &attempt));
    size_t failed = gate_failure(recipe, &study.outputs, attempt.scores);
    if (failed < study.outputs.count && recipe->is_fast) {
        const char *failure =
            describe_failure(arena, recipe, &study.outputs.judged[failed], &attempt.scores[failed]);
        if (failure)
            job_warn(subject->job, "at fast effort %s; going on at default effort", failure);
        return failure;
    }
    warn_of_skipped_samples(subject, study.verdicts);
    warn_of_doubtful_samples(subject, study.reach.extremes, &study.baseline);
    warn_of_narrow_pins(subject, study.reach.ranges);
    if (failed < study.outputs.count)
        TRY(promote_callees(arena, subject, &study, &draft, &attempt));
    if (gate_failure(recipe, &study.outputs, attempt.scores) < study.outputs.count)
        TRY(promote_until_passed(arena, subject, &study, &draft, &attempt));
    *quantized = attempt.model;
    return account_for_attempt(account_arena, subject, &study, &draft, &attempt, account);
}
