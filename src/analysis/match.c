#include "analysis/match.h"

#include <math.h>
#include <string.h>

#include "analysis/candidates.h"
#include "analysis/fit.h"
#include "base/numbers.h"
#include "ops/descriptor.h"

enum {
    FIRST_PROBES = 3, /* enough to match by; fitting gains takes as many as the memory allows */
    SMALL_PROBE = 256 << 10,
    PROBE_MEMORY = 384 << 20,
    MATCHING_ROWS = 192,
    FITTING_ROWS = 640,
    MAX_TRIALS = 4,
    WITNESSES = 6,
};

/* Evidence for a twin, in dB of agreement or their worth. */
enum { FOR_NAME = 10, FOR_PLACE = 15, AGAINST_GAINS = 10, MOST_AGREEMENT = 40, ENOUGH = 15 };

static const double LEAST_IMPROVEMENT = 2;

typedef struct {
    Arena *arena;
    const Couple *couple;
    const Baseline *baseline;
    Pool *pool;
    Matching *matching;
    Probes probes;
    Finder *finder;
    Leeway *leeways;
    float *buffers[MAX_THREADS];
    double *improvements; /* by twin */
    size_t position;      /* of the operator to run next */
} Matcher;

const Twin *matching_twin(const Matching *matching, const Tensor *original) {
    size_t number = matching->numbers[original->index];
    return number ? &matching->twins[number - 1] : NULL;
}

void feed_copy(const Graph *graph, void *const *inputs, Runner *runner) {
    runner_reset(runner);
    for (size_t i = 0; i < graph->inputs.count; i++)
        memcpy(runner_inputs(runner)[i], inputs[i], tensor_bytes(graph->inputs.items[i]));
}

static bool start_probe(void *context, size_t probe, int worker) {
    (void)worker;
    const Matcher *matcher = context;
    const Pair *pair = &matcher->couple->pair;
    void *const *inputs = matcher->baseline->inputs[probe];
    feed_copy(pair->reference, inputs, matcher->probes.floats[probe]);
    pair_feed(pair, inputs, matcher->probes.quantized[probe]);
    return runner_run(matcher->probes.quantized[probe]);
}

static bool impose(const Matcher *matcher, const Twin *twin, size_t probe, int worker) {
    TRY(pair_reals(&matcher->couple->pair, matcher->probes.quantized[probe], twin->last,
                   matcher->buffers[worker]));
    twin_impose(twin, WIDE_KERNELS(error_kernels, matcher->couple->pair.backend),
                matcher->buffers[worker],
                runner_tensor(matcher->probes.floats[probe], twin->original));
    return true;
}

/* Imposes the twins that were found last, and runs the next operator. */
static bool advance_probe(void *context, size_t probe, int worker) {
    const Matcher *matcher = context;
    const Graph *graph = matcher->couple->pair.reference;
    size_t position = matcher->position;
    TensorList newest = position ? graph->operators[position - 1]->outputs : graph->inputs;
    for (size_t i = 0; i < newest.count; i++) {
        const Twin *twin = matching_twin(matcher->matching, newest.items[i]);
        if (twin) TRY(impose(matcher, twin, probe, worker));
    }
    return runner_run_span(matcher->probes.floats[probe], position, position + 1, NULL);
}

static double evidence_for(const Candidate *candidate, const Fit *fit) {
    double agreement = fit->plain_sqnr;
    if (candidate->is_reserved) return fmin(agreement, MOST_AGREEMENT) - FOR_NAME;
    agreement = CLAMP(fmax(agreement, fit->rescaled_sqnr - AGAINST_GAINS), 0, MOST_AGREEMENT);
    const Operator *ours = candidate->twin.original->producer;
    const Operator *theirs = candidate->twin.first->producer;
    bool is_plausible = candidate->is_reached || (ours && theirs && ours->code == theirs->code);
    return agreement + candidate->is_named * FOR_NAME * (1 + is_plausible) +
           candidate->is_in_place * FOR_PLACE;
}

static const Twin *parent_of(const Matching *matching, const Tensor *original) {
    const Operator *op = original->producer;
    const Tensor *input =
        op && !op_descriptor(op)->quantization.filter ? operator_input(op, 0) : NULL;
    bool is_alike = input && shape_channels(&input->shape) == shape_channels(&original->shape);
    return is_alike ? matching_twin(matching, input) : NULL;
}

static bool add_twin(Matcher *matcher, Twin twin, const Fit *fit) {
    Matching *matching = matcher->matching;
    twin.seen_low = fit->low;
    twin.seen_high = fit->high;
    if (fit->improvement > LEAST_IMPROVEMENT && twin.first->producer) {
        TRY(twin_set_gains(matcher->arena, &twin, fit->gains, fit->offsets));
        matcher->improvements[matching->count] = fit->improvement;
        matching->is_rescaled = true;
    }
    matching->twins[matching->count++] = twin;
    matching->numbers[twin.original->index] = matching->count;
    return true;
}

static bool match_tensor(Matcher *matcher, const Tensor *original) {
    SCOPED_ARENA(scratch);
    Candidate candidates[MAX_CANDIDATES];
    bool has_values =
        original->type == TARE_FLOAT32 && !original->data && tensor_elements(original);
    size_t count = has_values ? finder_list(matcher->finder, original, candidates) : 0;
    const Twin *best = NULL;
    Fit fit, best_fit = {0};
    double most = ENOUGH;
    for (size_t i = 0; i < count; i++) {
        const Twin *twin = &candidates[i].twin;
        TRY(fit_twin(&scratch, twin, parent_of(matcher->matching, original),
                     matcher->leeways[twin->last->index], &matcher->probes, &fit));
        /* Whatever an output holds, it is what the application gets. */
        bool is_output =
            candidates[i].is_named && matcher->couple->pair.outputs->kept[original->index];
        double evidence = is_output ? INFINITY : evidence_for(&candidates[i], &fit);
        if (best ? evidence <= most : evidence < most) continue;
        best = twin;
        best_fit = fit;
        most = evidence;
    }
    finder_settle(matcher->finder, original, best);
    return !best || add_twin(matcher, *best, &best_fit);
}

static bool match_all(Matcher *matcher) {
    const Graph *graph = matcher->couple->pair.reference;
    size_t probes = matcher->probes.count;
    TRY(pool_for(matcher->pool, probes, start_probe, matcher));
    for (size_t i = 0; i < graph->inputs.count; i++)
        if (!matching_twin(matcher->matching, graph->inputs.items[i]))
            TRY(match_tensor(matcher, graph->inputs.items[i]));
    for (; matcher->position < graph->operator_count; matcher->position++) {
        TensorList outputs = graph->operators[matcher->position]->outputs;
        TRY(pool_for(matcher->pool, probes, advance_probe, matcher));
        for (size_t i = 0; i < outputs.count; i++)
            TRY(match_tensor(matcher, outputs.items[i]));
    }
    return true;
}

static size_t position_after(const Twin *twin) {
    return twin->original->producer ? twin->original->producer->position + 1 : 0;
}

static bool run_probes(const Matcher *matcher, size_t first, size_t end) {
    for (size_t probe = 0; probe < matcher->probes.count; probe++)
        TRY(runner_run_span(matcher->probes.floats[probe], first, end, NULL));
    return true;
}

/* Imposes one twin alone, and gives the SQNR of the next twins that have no gains. */
static bool try_reading(const Matcher *matcher, const Twin *reading, size_t index,
                        double sqnrs[WITNESSES]) {
    SCOPED_ARENA(scratch);
    const Matching *matching = matcher->matching;
    size_t done = position_after(reading), heard = 0;
    for (size_t probe = 0; probe < matcher->probes.count; probe++)
        feed_copy(matcher->baseline->graph, matcher->baseline->inputs[probe],
                  matcher->probes.floats[probe]);
    TRY(run_probes(matcher, 0, done));
    for (size_t probe = 0; probe < matcher->probes.count; probe++)
        TRY(impose(matcher, reading, probe, 0));
    for (size_t i = index + 1; i < matching->count && heard < WITNESSES; i++) {
        const Twin *witness = &matching->twins[i];
        if (witness->gains) continue;
        Fit fit;
        TRY(run_probes(matcher, done, position_after(witness)));
        done = position_after(witness);
        TRY(fit_twin(&scratch, witness, NULL, LEEWAY_NONE, &matcher->probes, &fit));
        sqnrs[heard++] = fit.plain_sqnr;
    }
    return true;
}

/* Whether the layers that follow agree better with the float model's when the gains are allowed. */
static bool are_gains_undone(const Matcher *matcher, size_t index, bool *undone) {
    const Twin *twin = &matcher->matching->twins[index];
    Twin plain = *twin;
    plain.gains = NULL;
    double with[WITNESSES] = {0}, without[WITNESSES] = {0}, for_it = 0, against = 0;
    TRY(try_reading(matcher, twin, index, with) && try_reading(matcher, &plain, index, without));
    for (size_t i = 0; i < WITNESSES; i++) {
        for_it = fmax(for_it, with[i] - without[i]);
        against = fmax(against, without[i] - with[i]);
    }
    *undone = for_it > against + decibels(LEAST_IMPROVEMENT, 1);
    return true;
}

/* One rescaling that is undone vouches for the rest. The clearest are tried first. */
static bool test_gains(Matcher *matcher) {
    Matching *matching = matcher->matching;
    matching->is_rescaled = false;
    for (int trial = 0; trial < MAX_TRIALS && matching->count; trial++) {
        size_t clearest = 0;
        for (size_t i = 0; i < matching->count; i++)
            if (matcher->improvements[i] > matcher->improvements[clearest]) clearest = i;
        if (matcher->improvements[clearest] == 0) break;
        TRY(are_gains_undone(matcher, clearest, &matching->is_rescaled));
        if (matching->is_rescaled) return true;
        matcher->improvements[clearest] = 0;
        matching->twins[clearest].gains = NULL;
    }
    for (size_t i = 0; i < matching->count; i++)
        matching->twins[i].gains = NULL;
    return true;
}

static bool match_on(Matcher matcher, size_t probe_count, bool trust_gains) {
    SCOPED_ARENA(scratch);
    const Couple *couple = matcher.couple;
    const Graph *graph = couple->pair.reference;
    Matching *matching = matcher.matching;
    *matching = (Matching){0};
    for (size_t i = 0; i < graph->tensor_count; i++)
        if (!graph->tensors[i]->data)
            matching->largest = MAX(matching->largest, tensor_elements(graph->tensors[i]));
    TRY(ALLOCATE(matcher.arena, matching->twins, graph->tensor_count));
    TRY(ALLOCATE(matcher.arena, matching->numbers, graph->tensor_count));
    TRY(ALLOCATE(&scratch, matcher.improvements, graph->tensor_count));
    TRY(finder_create(&scratch, &couple->pair, &matcher.finder));
    TRY(leeways_find(&scratch, &couple->pair, &matcher.leeways));
    for (int worker = 0; worker < pool_size(matcher.pool); worker++)
        TRY(ALLOCATE(&scratch, matcher.buffers[worker], matching->largest));

    Probes *probes = &matcher.probes;
    *probes = (Probes){.count = probe_count, .rows = trust_gains ? FITTING_ROWS : MATCHING_ROWS};
    TRY(ALLOCATE(&scratch, probes->floats, probe_count));
    TRY(ALLOCATE(&scratch, probes->quantized, probe_count));
    for (size_t i = 0; i < probe_count; i++) {
        TRY(runner_create(&scratch, couple->layered, NULL, &probes->floats[i]));
        TRY(runner_create(&scratch, couple->quantized, NULL, &probes->quantized[i]));
    }
    return match_all(&matcher) && (trust_gains || test_gains(&matcher));
}

bool match_tensors(Arena *arena, const Couple *couple, const Baseline *baseline, bool trust_gains,
                   Pool *pool, Matching *matching) {
    Matcher matcher = {arena, couple, baseline, pool, matching};
    size_t size = plan_runner_size(couple->layered) + plan_runner_size(couple->quantized);
    size_t few = MIN(baseline->count, (size_t)FIRST_PROBES);
    size_t many = CLAMP(PROBE_MEMORY / (size + 1), few, baseline->count);
    if (!trust_gains) {
        TRY(match_on(matcher, size < SMALL_PROBE ? many : few, false));
        if (!matching->is_rescaled) return true;
    }
    return match_on(matcher, many, true);
}
