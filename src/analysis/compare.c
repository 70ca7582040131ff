#include "analysis/compare.h"

#include <math.h>
#include <string.h>

#include "analysis/accuracy.h"
#include "analysis/causes.h"
#include "analysis/fold.h"
#include "analysis/tracer.h"
#include "analysis/weights.h"
#include "base/numbers.h"

enum {
    /* A share's relative error is about sqrt(2 / projections), so few samples are swept again. */
    LEAST_PROJECTIONS = 32,
    MAX_REPEATS = 8,
    SMALL_MODEL_BYTES = 1 << 20, /* of activations */
    SMALL_MODEL_PREVIEW = 64,
    LARGE_MODEL_PREVIEW = 12,
    NAMED_SKIPS = 5,
    UNLIKE_WEIGHTS_SQNR = 6,
};

typedef struct {
    Arena *arena;
    Runner *floats, *quantized;
    Tracer *tracer;
    float **wanted, **came;
    Tally *tallies; /* of its last sample */
    bool skipped;
} Worker;

typedef struct {
    const CompareSetup *setup;
    const Job *job;
    size_t count; /* of samples */
    Outputs outputs;
    Couple couple;
    Plan *keeping; /* every tensor of the float graph */
    Matching matching;
    Score *preview; /* of the float model, on a few samples */
    Trace trace;
    size_t traced;
    Worker *workers;

    Tally *tallies;
    const Judged *classifier;
    LabelTally labels;
    size_t first_skipped[NAMED_SKIPS];
    Comparison *comparison;
} Comparer;

static bool has_nan(const float *values, size_t count) {
    bool found = false;
    for (size_t i = 0; i < count; i++)
        found |= isnan(values[i]) != 0;
    return found;
}

static bool is_spoilt(const Comparer *comparer, void *const *inputs, float *const *wanted) {
    TensorList list = comparer->setup->reference->inputs, judged = comparer->outputs.tensors;
    for (size_t i = 0; i < list.count; i++)
        if (list.items[i]->type == TARE_FLOAT32 &&
            has_nan(inputs[i], tensor_elements(list.items[i])))
            return true;
    for (size_t i = 0; i < judged.count; i++)
        if (has_nan(wanted[i], tensor_elements(judged.items[i]))) return true;
    return false;
}

static bool plan_both(Arena *arena, Comparer *comparer) {
    const Graph *reference = comparer->setup->reference;
    Couple *couple = &comparer->couple;
    Pool *pool = comparer->job->pool;
    TRY(outputs_find(arena, reference, &comparer->outputs));
    REQUIRE_SUPPORT(comparer->outputs.count,
                    "the float model has no real-valued output that depends on its inputs");
    TRY(pair_create(arena, reference, &comparer->outputs, comparer->setup->quantized,
                    &couple->pair));
    PlanOptions layered = {PLAN_LAYERED, comparer->outputs.kept, .pool = pool};
    PlanOptions keeping = {PLAN_KEEP_ALL, NULL, comparer->setup->single_rounding, pool};
    TRY((plan_create(arena, reference, &layered, &couple->layered) &&
         plan_create(arena, reference, &keeping, &comparer->keeping)) ||
        FAIL_IN("the float model"));
    return plan_create(arena, couple->pair.quantized, &keeping, &couple->quantized) ||
           FAIL_IN("the quantized model cannot run (`tare check` has the remedy)");
}

/* Runs the float model on a few sound samples, spread over all. */
static bool record_preview(Arena *arena, const Comparer *comparer, Baseline *baseline) {
    const CompareSetup *setup = comparer->setup;
    bool is_small = plan_runner_size(comparer->keeping) < SMALL_MODEL_BYTES;
    size_t count = MIN(comparer->count, is_small ? SMALL_MODEL_PREVIEW : LARGE_MODEL_PREVIEW);
    size_t samples[SMALL_MODEL_PREVIEW], sound = 0;
    for (size_t shift = 0; !sound && shift < divide_up(comparer->count, count); shift++) {
        arena_free(arena);
        for (size_t i = 0; i < count; i++)
            samples[i] = (i * comparer->count / count + shift) % comparer->count;
        TRY(baseline_record(arena, setup->reference, &comparer->outputs, comparer->couple.layered,
                            setup->feed, samples, count, comparer->job, baseline));
        for (size_t i = 0; i < count; i++) {
            if (is_spoilt(comparer, baseline->inputs[i], baseline->wanted[i])) continue;
            baseline->inputs[sound] = baseline->inputs[i];
            baseline->wanted[sound++] = baseline->wanted[i];
        }
    }
    baseline->count = sound;
    REQUIRE(sound, "every sample holds NaN, or makes the float model give NaN; check the data");
    return true;
}

static bool match_and_describe(Arena *arena, Comparer *comparer) {
    SCOPED_ARENA(scratch);
    Baseline baseline;
    TRY(record_preview(&scratch, comparer, &baseline));
    TRY(ALLOCATE(arena, comparer->preview, comparer->outputs.count));
    TRY(baseline_describe(&baseline, comparer->preview));
    bool is_tares = comparer->comparison->provenance.target;
    return match_tensors(arena, &comparer->couple, &baseline, is_tares, comparer->job->pool,
                         &comparer->matching);
}

static bool start_worker(const Comparer *comparer, Worker *worker) {
    Arena *arena = worker->arena;
    TRY(runner_create(arena, comparer->keeping, NULL, &worker->floats));
    TRY(runner_create(arena, comparer->couple.quantized, NULL, &worker->quantized));
    TRY(judged_allocate(arena, &comparer->outputs, &worker->wanted));
    TRY(judged_allocate(arena, &comparer->outputs, &worker->came));
    TRY(ALLOCATE(arena, worker->tallies, comparer->outputs.count));
    return tracer_create(arena, &comparer->trace, &worker->tracer);
}

static bool is_traced(const Comparer *comparer, size_t sample) {
    return sample * comparer->traced % comparer->count < comparer->traced;
}

static bool run_visit(const Comparer *comparer, size_t visit, Worker *worker) {
    const Pair *pair = &comparer->couple.pair;
    const Outputs *outputs = &comparer->outputs;
    void *const *inputs = runner_inputs(worker->floats);
    TRY(runner_run(worker->floats) && judged_read(outputs, worker->floats, worker->wanted));
    worker->skipped = is_spoilt(comparer, inputs, worker->wanted);
    if (worker->skipped) return true;
    pair_feed(pair, inputs, worker->quantized);
    TRY(runner_run(worker->quantized));
    if (visit < comparer->count) {
        TRY(pair_read(pair, worker->quantized, worker->wanted, worker->came));
        memset(worker->tallies, 0, outputs->count * sizeof(Tally));
        tally_sample(outputs, worker->wanted, worker->came, worker->tallies);
    }
    return !is_traced(comparer, visit % comparer->count) ||
           tracer_run(worker->tracer, worker->floats, worker->quantized, visit);
}

static bool compute(void *context, size_t visit, int number) {
    const Comparer *comparer = context;
    const CompareSetup *setup = comparer->setup;
    Worker *worker = &comparer->workers[number];
    size_t sample = visit % comparer->count;
    TRY(worker->tracer || start_worker(comparer, worker));
    runner_reset(worker->floats);
    TRY(feed_read(setup->feed, sample, runner_inputs(worker->floats)));
    return run_visit(comparer, visit, worker) || FAIL_IN("%s", feed_name(setup->feed, sample).text);
}

static bool gather_label(Comparer *comparer, size_t sample, const Worker *worker) {
    const Judged *classifier = comparer->classifier;
    const Feed *feed = comparer->setup->feed;
    int32_t label = feed_label(feed, sample);
    if (!classifier || label < 0) return true;
    REQUIRE((size_t)label < class_count(classifier),
            "%s has the label %d, but output '%s' has only the classes 0 to %zu",
            feed_name(feed, sample).text, label, classifier->name, class_count(classifier) - 1);
    tally_label(classifier, worker->wanted[classifier->tensor], worker->came[classifier->tensor],
                (size_t)label, &comparer->labels);
    return true;
}

static bool gather(void *context, size_t visit, int number) {
    Comparer *comparer = context;
    Comparison *comparison = comparer->comparison;
    const Worker *worker = &comparer->workers[number];
    size_t sample = visit % comparer->count;
    bool traced = !worker->skipped && is_traced(comparer, sample);
    if (traced) trace_gather(&comparer->trace, tracer_readings(worker->tracer), sample);
    if (visit != sample) return true;
    if (worker->skipped) {
        if (comparison->skipped < NAMED_SKIPS)
            comparer->first_skipped[comparison->skipped] = sample;
        comparison->skipped++;
        return true;
    }
    comparison->samples++;
    comparison->traced += traced;
    for (size_t i = 0; i < comparer->outputs.count; i++)
        tally_merge(&comparer->tallies[i], &worker->tallies[i]);
    return gather_label(comparer, sample, worker);
}

static bool run_samples(Arena *arena, Arena *result, Comparer *comparer) {
    const CompareSetup *setup = comparer->setup;
    Backward *backward;
    TRY(backward_create(arena, setup->reference, comparer->outputs.tensors, comparer->job->pool,
                        &backward));
    comparer->trace = (Trace){&comparer->couple, &comparer->matching, backward, comparer->preview};
    TRY(trace_begin(arena, result, &comparer->trace));
    TRY(ALLOCATE(arena, comparer->tallies, comparer->outputs.count));
    TRY(ALLOCATE(arena, comparer->workers, (size_t)pool_size(comparer->job->pool)));
    for (int i = 0; i < pool_size(comparer->job->pool); i++)
        TRY(comparer->workers[i].arena = arena_child(arena));

    size_t repeats = 1;
    comparer->traced = MIN(setup->most_traced, comparer->count);
    comparer->classifier = classifier_of(&comparer->outputs, comparer->preview);
    if (comparer->traced == comparer->count)
        repeats = MIN(divide_up(LEAST_PROJECTIONS, comparer->count), (size_t)MAX_REPEATS);
    TRY(job_fold(comparer->job, "comparing", repeats * comparer->count, compute, gather, comparer));
    REQUIRE(comparer->trace.visits, "every sample that was traced holds NaN; trace more of them");
    trace_finish(&comparer->trace);
    return true;
}

static void warn_of_samples(const Comparer *comparer) {
    const Feed *feed = comparer->setup->feed;
    const Job *job = comparer->job;
    const LabelTally *labels = &comparer->labels;
    size_t skipped = comparer->comparison->skipped;
    for (size_t i = 0; i < MIN(skipped, (size_t)NAMED_SKIPS); i++)
        job_warn(job, "skipped %s: it holds NaN, or makes the float model give NaN",
                 feed_name(feed, comparer->first_skipped[i]).text);
    if (skipped > NAMED_SKIPS) job_warn(job, "skipped %zu more likewise", skipped - NAMED_SKIPS);
    if (!comparer->classifier && feed_label(feed, 0) >= 0)
        job_warn(job, "the labels are not used, because no output is one row of class scores");
    if (labels->shifted > labels->samples / 4 && labels->shifted > 4 * labels->top1.before + 4)
        job_warn(job, "the float model mostly gives each label plus 1; if its class 0 is the "
                      "background, add 1 to the labels");
}

static void warn_of_strangers(const Comparison *comparison, const Job *job) {
    size_t known = 0, unlike = 0;
    for (size_t i = 0; i < comparison->layer_count; i++) {
        known += comparison->layers[i].weights.are_known;
        unlike += comparison->layers[i].weights.are_known &&
                  comparison->layers[i].weights.sqnr < UNLIKE_WEIGHTS_SQNR;
    }
    if (unlike > known / 3 + 1)
        job_warn(job,
                 "%zu of %zu layers have other weights than rounding would give; the quantized "
                 "model was probably made from another float model, or trained further",
                 unlike, known);
}

/* The seeds were weighed by the signals of the preview, and the scores are by those of all. */
static void correct_effects(const Comparer *comparer, const Score *scores) {
    double loss = 0, as_seeded = 0;
    for (size_t i = 0; i < comparer->outputs.count; i++) {
        const Score *seeded = &comparer->preview[i];
        if (comparer->outputs.judged[i].part_count || seeded->is_constant ||
            scores[i].is_constant || seeded->kind != scores[i].kind)
            continue;
        loss += scores[i].noise / scores[i].signal;
        as_seeded += scores[i].noise / seeded->signal;
    }
    double factor = isnormal(loss / as_seeded) ? loss / as_seeded : 1;
    comparer->comparison->predicted_sqnr = decibels(1, factor * comparer->trace.effect);
    for (size_t i = 0; i < comparer->matching.count; i++) {
        LayerError *layer = &comparer->trace.layers[i];
        layer->effect *= factor;
        layer->clipping_effect *= factor;
        layer->rounding_effect *= factor;
        layer->operator_effect *= factor;
    }
}

static bool sum_up_outputs(Arena *arena, const Comparer *comparer) {
    const Outputs *outputs = &comparer->outputs;
    Comparison *comparison = comparer->comparison;
    Score *scores;
    TRY(ALLOCATE(arena, scores, outputs->count));
    TRY(ALLOCATE(arena, comparison->outputs, outputs->count));
    score_tallies(outputs, comparer->tallies, scores);
    correct_effects(comparer, scores);
    comparison->output_count = outputs->count;
    comparison->worst_output = score_worst(outputs, scores);
    comparison->sqnr = decibels(1, score_loss(outputs, scores));
    for (size_t i = 0; i < outputs->count; i++) {
        const Judged *judged = &outputs->judged[i];
        OutputError *output = &comparison->outputs[i];
        *output = (OutputError){arena_format(arena, "%s", judged->name), scores[i],
                                judged->part_count, judged->is_part};
        TRY(output->name);
        if (judged != comparer->classifier || !comparer->labels.samples) continue;
        comparison->accuracy = accuracy_of(judged, &comparer->labels);
        comparison->accuracy.output = output->name;
        if (output->score.kind != KIND_VALUES || !comparer->tallies[i].top.count) continue;
        output->score.kind = KIND_SCORES; /* the labels say so */
        output->score.decisions = comparer->tallies[i].top;
    }
    return true;
}

static TareType first_real_type(TensorList list) {
    for (size_t i = 0; i < list.count; i++)
        if (tensor_is_real(list.items[i])) return list.items[i]->type;
    return TARE_FLOAT32;
}

static TareType usual_type(const Comparison *comparison) {
    size_t counts[TARE_TYPE_COUNT] = {0};
    TareType usual = TARE_INT8;
    for (size_t i = 0; i < comparison->layer_count; i++)
        if (++counts[comparison->layers[i].type] > counts[usual])
            usual = comparison->layers[i].type;
    return usual;
}

bool compare_models(Arena *arena, const CompareSetup *setup, const Job *job,
                    Comparison *comparison) {
    SCOPED_ARENA(scratch);
    Comparer comparer = {setup, job, feed_count(setup->feed), .comparison = comparison};
    const Matching *matching = &comparer.matching;
    *comparison = (Comparison){.provenance = provenance_of(setup->quantized->model)};
    TRY(plan_both(&scratch, &comparer) && match_and_describe(&scratch, &comparer));
    TRY(run_samples(&scratch, arena, &comparer) && sum_up_outputs(arena, &comparer));

    comparison->layers = comparer.trace.layers;
    comparison->layer_count = matching->count;
    comparison->activation_type = usual_type(comparison);
    comparison->input_type = first_real_type(comparer.couple.pair.quantized->inputs);
    comparison->output_type = first_real_type(comparer.couple.pair.quantized->outputs);
    for (size_t i = 0; i < setup->reference->tensor_count; i++) {
        const Tensor *tensor = setup->reference->tensors[i];
        comparison->unmatched +=
            tensor->producer && tensor->type == TARE_FLOAT32 && !matching_twin(matching, tensor);
    }
    warn_of_samples(&comparer);
    TRY(measure_weights(matching, job->pool, comparison->layers));
    if (!matching->is_rescaled && !comparison->provenance.target)
        warn_of_strangers(comparison, job);
    return rank_layers(arena, comparison) &&
           find_causes(arena, setup->reference, matching, setup->feed, comparison);
}
