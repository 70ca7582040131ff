#include "quantize/equalize/optimize.h"

enum { ROUNDS = 3, SEARCH_STEPS = 9, CLASSES_PER_TASK = 64 };
static const float MOST_GAIN = 4096, LEAST_GAIN = 1.0F / 16, RELU6_CAP = 6;

/* Rounding a row of weights to 127 steps of its largest, which is about 3 times its typical one. */
static const float WEIGHT_NOISE = 8 / (12.0F * 127 * 127);

/* One channel of one tensor. */
typedef struct {
    const TensorCosts *costs;
    size_t tensor, channel, gain_class, scale_class;
    float centre;
    float push, pull; /* the weights that read it lose push / gain^2 + pull * gain^2 */
} Node;

/* For each set, its nodes. */
typedef struct {
    size_t *starts;
    const Node **members;
} Roster;

typedef struct {
    const Tradeoff *tradeoff;
    Optimum *optimum;
    Node *nodes; /* by tensor, then channel */
    size_t node_count;
    Roster by_gain, by_scale;
    bool *is_fixed; /* by scale class */
} Search;

static float activation_loss(const Node *node, float gain, Range range) {
    const TensorCosts *costs = node->costs;
    if (costs->is_copy) return 0;
    size_t c = node->channel;
    float above = range.high, below = -range.low;
    if (costs->is_symmetric) above = below = MAX(above, below);
    float width = (above + below) / gain;
    if (costs->is_capped) above = MIN(above, RELU6_CAP);
    Range held = {node->centre - below / gain, node->centre + above / gain};
    return costs->rounding[c] * width * width + clipping_loss(costs, c, held);
}

typedef double Objective(const Search *search, size_t set, float value);

/* Golden-section search on a logarithmic scale. Keeps `value` unless it finds better. */
static float minimize(const Search *search, size_t set, Objective *objective, float value,
                      float least, float most) {
    const float golden = 0.381966F;
    float low = logf(least), high = logf(most), best = logf(CLAMP(value, least, most));
    value = CLAMP(value, least, most);
    double lowest = objective(search, set, value);
    for (int step = 0; step < SEARCH_STEPS; step++) {
        bool goes_up = high - best > best - low;
        float trial = best + golden * ((goes_up ? high : low) - best), tried = expf(trial);
        double loss = objective(search, set, tried);
        if (loss < lowest) {
            *(goes_up ? &low : &high) = best;
            best = trial;
            value = tried;
            lowest = loss;
        } else {
            *(goes_up ? &high : &low) = trial;
        }
    }
    return value;
}

static double loss_at_gain(const Search *search, size_t set, float gain) {
    double loss = 0;
    for (size_t i = search->by_gain.starts[set]; i < search->by_gain.starts[set + 1]; i++) {
        const Node *node = search->by_gain.members[i];
        loss += activation_loss(node, gain, search->optimum->ranges[node->scale_class]) +
                node->push / (gain * gain) + node->pull * gain * gain;
    }
    return loss;
}

static double loss_at_range(const Search *search, size_t set, Range range) {
    double loss = 0;
    for (size_t i = search->by_scale.starts[set]; i < search->by_scale.starts[set + 1]; i++) {
        const Node *node = search->by_scale.members[i];
        loss += activation_loss(node, search->optimum->gains[node->gain_class], range);
    }
    return loss;
}

static double loss_at_high(const Search *search, size_t set, float high) {
    return loss_at_range(search, set, (Range){search->optimum->ranges[set].low, high});
}

static double loss_at_low(const Search *search, size_t set, float below) {
    return loss_at_range(search, set, (Range){-below, search->optimum->ranges[set].high});
}

/* What the channel was seen to reach, about its centre. */
static Range seen_reach(const Node *node) {
    const Tail *high = &node->costs->highs[node->channel], *low = &node->costs->lows[node->channel];
    return range_with_zero((Range){-fminf(low->peak + low->decay, low->limit) - node->centre,
                                   fminf(high->peak + high->decay, high->limit) - node->centre});
}

/* The gain at which the first of its tensors would begin to clip it. */
static float filling_gain(const Search *search, size_t set) {
    float gain = MOST_GAIN;
    for (size_t i = search->by_gain.starts[set]; i < search->by_gain.starts[set + 1]; i++) {
        const Node *node = search->by_gain.members[i];
        Range reach = seen_reach(node), range = search->optimum->ranges[node->scale_class];
        if (node->costs->is_copy) continue;
        if (reach.high > 0) gain = fminf(gain, range.high / reach.high);
        if (reach.low < 0) gain = fminf(gain, range.low / reach.low);
    }
    return gain;
}

static bool improve_gains(void *context, size_t task, int worker) {
    (void)worker;
    const Search *search = context;
    size_t end = MIN((task + 1) * CLASSES_PER_TASK, search->optimum->classes.count);
    for (size_t set = MAX(task * CLASSES_PER_TASK, PINNED_CLASS + 1); set < end; set++) {
        size_t first = search->by_gain.starts[set], last = search->by_gain.starts[set + 1];
        /* Below 1, a gain would lift the cap of a RELU6. */
        float least = LEAST_GAIN, *gain = &search->optimum->gains[set];
        for (size_t i = first; i < last; i++)
            if (search->by_gain.members[i]->costs->is_capped) least = 1;
        if (first == last) continue;
        float filling = filling_gain(search, set);
        float low = CLAMP(fminf(*gain, filling) / 2, least, MOST_GAIN);
        float high = CLAMP(fmaxf(*gain, filling) * 1.5F, least, MOST_GAIN);
        *gain = minimize(search, set, loss_at_gain, *gain, low, high);
    }
    return true;
}

static bool improve_range(void *context, size_t set, int worker) {
    (void)worker;
    const Search *search = context;
    Range *range = &search->optimum->ranges[set];
    if (search->is_fixed[set] || range_is_empty(*range)) return true;
    if (range->high > 0)
        range->high =
            minimize(search, set, loss_at_high, range->high, range->high / 3, range->high * 2);
    if (range->low < 0)
        range->low =
            -minimize(search, set, loss_at_low, -range->low, -range->low / 3, -range->low * 2);
    return true;
}

static size_t node_channels(const Search *search, const Node *node) {
    return shape_channels(&search->tradeoff->draft->graph->tensors[node->tensor]->shape);
}

/* The weights' noise is a product of two sums over the channels; this is its tangent. */
static void weigh_weights(const Search *search) {
    for (Node *first = search->nodes, *end; first < search->nodes + search->node_count;
         first = end) {
        const TensorCosts *costs = first->costs;
        end = first + node_channels(search, first);
        if (!costs->feeds_weights) continue;
        double pushes = 0, pulls = 0, unit = WEIGHT_NOISE / (double)(end - first);
        for (const Node *node = first; node < end; node++) {
            double gain = search->optimum->gains[node->gain_class];
            pushes += costs->gradient2[node->channel] / (gain * gain);
            pulls += costs->variances[node->channel] * gain * gain;
        }
        for (Node *node = first; node < end; node++) {
            node->push = (float)(unit * pulls * costs->gradient2[node->channel]);
            node->pull = (float)(unit * pushes * costs->variances[node->channel]);
        }
    }
}

/* Each class starts at the gain that levels its channels in its costliest tensors. */
static bool start_gains(const Search *search) {
    SCOPED_ARENA(scratch);
    Optimum *optimum = search->optimum;
    double *shares, *weights;
    TRY(ALLOCATE(&scratch, shares, optimum->classes.count));
    TRY(ALLOCATE(&scratch, weights, optimum->classes.count));
    for (Node *first = search->nodes, *end; first < search->nodes + search->node_count;
         first = end) {
        end = first + node_channels(search, first);
        double widest = 0, weight = 0;
        for (const Node *node = first; node < end; node++) {
            double span = range_span(seen_reach(node));
            widest = fmax(widest, span);
            weight += first->costs->rounding[node->channel] * span * span;
        }
        for (const Node *node = first; node < end && widest > 0 && !first->costs->is_copy; node++) {
            double share = range_span(seen_reach(node)) / widest;
            shares[node->gain_class] += weight * share * share;
            weights[node->gain_class] += weight;
        }
    }
    for (size_t set = 0; set < optimum->classes.count; set++) {
        bool is_free = set != PINNED_CLASS && shares[set] > 0;
        optimum->gains[set] =
            is_free ? (float)fmin(sqrt(weights[set] / shares[set]), MOST_GAIN) : 1;
    }
    return true;
}

static void start_ranges(const Search *search) {
    const Draft *draft = search->tradeoff->draft;
    Range *ranges = search->optimum->ranges;
    for (size_t t = 0; t < draft->choice_count; t++)
        ranges[t] = EMPTY_RANGE;
    for (const Node *node = search->nodes; node < search->nodes + search->node_count; node++) {
        if (node->costs->is_copy) continue;
        float gain = search->optimum->gains[node->gain_class];
        Range reach = seen_reach(node);
        reach = (Range){reach.low * gain, reach.high * gain};
        if (node->costs->is_capped) reach.high = fminf(reach.high, RELU6_CAP);
        ranges[node->scale_class] = range_union(ranges[node->scale_class], reach);
    }
    for (size_t t = 0; t < draft->choice_count; t++) {
        if (!draft->choices[t].is_pinned) continue;
        size_t set = partition_find(search->tradeoff->scale_classes, t);
        search->is_fixed[set] = true;
        ranges[set] = range_with_zero(draft->choices[t].range);
    }
}

static bool enrol(Arena *arena, const Search *search, size_t classes, bool by_gain,
                  Roster *roster) {
    TRY(ALLOCATE(arena, roster->starts, classes + 2));
    TRY(ALLOCATE(arena, roster->members, search->node_count));
    const Node *end = search->nodes + search->node_count;
    for (const Node *node = search->nodes; node < end; node++)
        roster->starts[(by_gain ? node->gain_class : node->scale_class) + 2]++;
    for (size_t set = 0; set < classes; set++)
        roster->starts[set + 2] += roster->starts[set + 1];
    for (const Node *node = search->nodes; node < end; node++)
        roster->members[roster->starts[(by_gain ? node->gain_class : node->scale_class) + 1]++] =
            node;
    return true;
}

static bool list_nodes(Arena *arena, Search *search) {
    const Tradeoff *tradeoff = search->tradeoff;
    const Graph *graph = tradeoff->draft->graph;
    const ChannelClasses *classes = &search->optimum->classes;
    TRY(ALLOCATE(arena, search->nodes, classes->count));
    for (size_t t = 0; t < graph->tensor_count; t++) {
        const float *centres = tradeoff->draft->choices[t].centres;
        for (size_t c = 0;
             tradeoff->costs[t].highs && c < shape_channels(&graph->tensors[t]->shape); c++)
            search->nodes[search->node_count++] =
                (Node){&tradeoff->costs[t],
                       t,
                       c,
                       channel_class(classes, graph->tensors[t], c),
                       partition_find(tradeoff->scale_classes, t),
                       centres ? centres[c] : 0};
    }
    return enrol(arena, search, classes->count, true, &search->by_gain) &&
           enrol(arena, search, graph->tensor_count, false, &search->by_scale);
}

bool optimize(Arena *arena, const Tradeoff *tradeoff, Optimum *optimum) {
    SCOPED_ARENA(scratch);
    size_t tensors = tradeoff->draft->graph->tensor_count, classes = optimum->classes.count;
    Search search = {tradeoff, optimum};
    TRY(ALLOCATE(arena, optimum->gains, classes) && ALLOCATE(arena, optimum->ranges, tensors));
    TRY(ALLOCATE(arena, optimum->losses, tensors) && ALLOCATE(&scratch, search.is_fixed, tensors));
    TRY(list_nodes(&scratch, &search) && start_gains(&search));
    start_ranges(&search);
    TRY(pool_for(tradeoff->pool, tensors, improve_range, &search));
    for (int round = 0; round < ROUNDS; round++) {
        weigh_weights(&search);
        TRY(pool_for(tradeoff->pool, divide_up(classes, CLASSES_PER_TASK), improve_gains, &search));
        TRY(pool_for(tradeoff->pool, tensors, improve_range, &search));
    }
    weigh_weights(&search);
    optimum->total_loss = 0;
    for (const Node *node = search.nodes; node < search.nodes + search.node_count; node++) {
        float gain = optimum->gains[node->gain_class];
        double loss = activation_loss(node, gain, optimum->ranges[node->scale_class]) +
                      node->pull * gain * gain;
        optimum->losses[node->tensor] += loss;
        optimum->total_loss += loss;
    }
    return true;
}
