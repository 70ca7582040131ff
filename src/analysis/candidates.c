#include "analysis/candidates.h"

#include <stdlib.h>
#include <string.h>

#include "ops/activation.h"
#include "ops/descriptor.h"

/* Enough to get past an unrolled loop, and few enough that the search stays linear. */
enum { MAX_VISITS = 2048 };

/* A tensor of the quantized graph, and how many operators that compute lie after it. */
typedef struct {
    const Tensor *tensor;
    size_t distance;
} Place;

struct Finder {
    const Pair *pair;
    const Tensor **namesakes; /* by float tensor */
    Place *anchors;           /* by float tensor: its nearest matched ancestor's twin */
    const Tensor **owners;    /* by quantized tensor: its float namesake, until that is settled */
    bool *claimed;            /* by quantized tensor */
    size_t *visited;          /* by quantized tensor: the last search that came by */
    size_t search;
    Place queue[MAX_VISITS];
};

static bool can_be_twin(const Tensor *tensor, const Tensor *original) {
    return !tensor->data && tensor_is_real(tensor) && tensor->quantization.count <= 1 &&
           tensor_elements(tensor) == tensor_elements(original);
}

static int by_name(const void *left, const void *right) {
    const Tensor *a = *(const Tensor *const *)left, *b = *(const Tensor *const *)right;
    int order = strcmp(a->name, b->name);
    return order ? order : (a->index > b->index) - (a->index < b->index);
}

static bool sort_activations(Arena *arena, const Graph *graph, TensorList *sorted) {
    *sorted = (TensorList){0};
    TRY(ALLOCATE(arena, sorted->items, graph->tensor_count));
    for (size_t i = 0; i < graph->tensor_count; i++)
        if (graph->tensors[i]->producer && *graph->tensors[i]->name)
            sorted->items[sorted->count++] = graph->tensors[i];
    qsort(sorted->items, sorted->count, sizeof(Tensor *), by_name);
    return true;
}

static void link_names(Finder *finder, const Tensor *original, const Tensor *namesake) {
    if (!namesake || !can_be_twin(namesake, original)) return;
    namesake = twin_around(finder->pair->quantized, namesake).last;
    finder->namesakes[original->index] = namesake;
    finder->owners[namesake->index] = original;
}

static bool link_all_names(Finder *finder) {
    SCOPED_ARENA(scratch);
    const Pair *pair = finder->pair;
    TensorList left, right;
    TRY(sort_activations(&scratch, pair->reference, &left));
    TRY(sort_activations(&scratch, pair->quantized, &right));
    for (size_t i = 0, k = 0; i < left.count && k < right.count;) {
        int order = strcmp(left.items[i]->name, right.items[k]->name);
        if (!order) link_names(finder, left.items[i], right.items[k]);
        i += order <= 0;
        k += order >= 0;
    }
    for (size_t i = 0; i < pair->quantized->inputs.count; i++)
        link_names(finder, pair->reference->inputs.items[pair->inputs[i]],
                   pair->quantized->inputs.items[i]);
    for (size_t i = 0; i < pair->outputs->tensors.count; i++)
        link_names(finder, pair->outputs->tensors.items[i], pair->judged[pair->outputs->wholes[i]]);
    return true;
}

bool finder_create(Arena *arena, const Pair *pair, Finder **result) {
    Finder *finder;
    size_t originals = pair->reference->tensor_count, others = pair->quantized->tensor_count;
    TRY(ALLOCATE(arena, finder, 1));
    finder->pair = pair;
    TRY(ALLOCATE(arena, finder->namesakes, originals) &&
        ALLOCATE(arena, finder->anchors, originals));
    TRY(ALLOCATE(arena, finder->owners, others) && ALLOCATE(arena, finder->claimed, others));
    TRY(ALLOCATE(arena, finder->visited, others));
    *result = finder;
    return link_all_names(finder);
}

static bool computes(const Operator *op) {
    return op && !operator_keeps_values(op) && !(op_descriptor(op)->traits & TRAIT_MOVES_DATA);
}

static size_t birth(const Tensor *tensor) {
    return tensor->producer ? tensor->producer->position + 1 : 0;
}

static Place anchor_of(const Finder *finder, const Tensor *original) {
    const Operator *op = original->producer;
    Place latest = {0};
    for (size_t slot = 0; op && slot < op->inputs.count; slot++) {
        if (!op->inputs.items[slot]) continue;
        Place place = finder->anchors[op->inputs.items[slot]->index];
        if (place.tensor && (!latest.tensor || birth(place.tensor) > birth(latest.tensor)))
            latest = place;
    }
    latest.distance += computes(op);
    return latest;
}

static bool is_only_clamped(const Graph *graph, const Tensor *tensor) {
    const Operator *reader = graph_sole_consumer(graph, tensor);
    RealBounds bounds;
    return reader && operator_clamps(reader, &bounds);
}

/* Where a ReLU was fused or left to the range, the twin is that of the ReLU's output. */
static bool has_absorbed_clamp(const Finder *finder, const Tensor *original, const Twin *twin) {
    if (!original->producer || !is_only_clamped(finder->pair->reference, original)) return false;
    return !is_only_clamped(finder->pair->quantized, twin->last) && twin->low >= -1;
}

static Candidate describe(const Finder *finder, const Tensor *original, const Tensor *tensor) {
    const Tensor *owner = finder->owners[tensor->index];
    Candidate candidate = {twin_around(finder->pair->quantized, tensor)};
    candidate.twin.original = original;
    candidate.is_named = finder->namesakes[original->index] == tensor;
    candidate.is_reserved = owner && !candidate.is_named;
    return candidate;
}

static void visit_readers(Finder *finder, Place place, size_t *queued) {
    for (size_t i = 0; i < place.tensor->consumer_count; i++) {
        const Operator *op = place.tensor->consumers[i];
        for (size_t slot = 0; slot < op->outputs.count && *queued < MAX_VISITS; slot++) {
            const Tensor *next = twin_around(finder->pair->quantized, op->outputs.items[slot]).last;
            if (finder->claimed[next->index] || finder->visited[next->index] == finder->search)
                continue;
            finder->visited[next->index] = finder->search;
            finder->queue[(*queued)++] = (Place){next, place.distance + computes(op)};
        }
    }
}

/* Breadth first from the anchor, until nothing nearer than a sure candidate can be left. */
static size_t list_reachable(Finder *finder, const Tensor *original, Candidate *candidates) {
    Place anchor = anchor_of(finder, original);
    size_t count = 0, queued = 0;
    bool has_sure = false;
    finder->search++;
    if (anchor.tensor) visit_readers(finder, (Place){anchor.tensor}, &queued);
    for (size_t next = 0; next < queued && count < MAX_CANDIDATES - 1; next++) {
        Place place = finder->queue[next];
        if (has_sure && place.distance > anchor.distance) break;
        visit_readers(finder, place, &queued);
        if (!can_be_twin(place.tensor, original)) continue;
        Candidate candidate = describe(finder, original, place.tensor);
        const Operator *maker = candidate.twin.first->producer;
        candidate.is_reached = true;
        candidate.is_in_place =
            place.distance == anchor.distance && maker->code == original->producer->code;
        has_sure |= candidate.is_in_place;
        if (!has_absorbed_clamp(finder, original, &candidate.twin)) candidates[count++] = candidate;
    }
    return count;
}

/* tare levels a float input's channels before it quantizes them, in tensors named after it. */
static const Tensor *past_levelling(const Graph *graph, const Tensor *input) {
    size_t length = strlen(input->name);
    for (const Tensor *tensor = input; tensor->type == TARE_FLOAT32;) {
        const Operator *op = graph_sole_consumer(graph, tensor);
        if (!op || (op->code != OP_MUL && op->code != OP_ADD && op->code != OP_SUB) ||
            !op->inputs.items[1]->data)
            break;
        tensor = op->outputs.items[0];
        if (strncmp(tensor->name, input->name, length) != 0 || tensor->name[length] != '/') break;
        Twin twin = twin_around(graph, tensor);
        if (twin.grid && can_be_twin(twin.last, input)) return twin.last;
    }
    return input;
}

size_t finder_list(Finder *finder, const Tensor *original, Candidate candidates[MAX_CANDIDATES]) {
    const Tensor *namesake = finder->namesakes[original->index];
    size_t count = list_reachable(finder, original, candidates);
    if (!namesake || finder->claimed[namesake->index]) return count;
    for (size_t i = 0; i < count; i++)
        if (candidates[i].is_named) return count;
    if (!original->producer) {
        const Tensor *levelled = past_levelling(finder->pair->quantized, namesake);
        if (!finder->owners[levelled->index]) namesake = levelled;
    }
    candidates[count] = describe(finder, original, namesake);
    candidates[count].is_named = true;
    candidates[count].is_in_place = !original->producer;
    candidates[count].is_reached = finder->visited[namesake->index] == finder->search;
    return count + !has_absorbed_clamp(finder, original, &candidates[count].twin);
}

void finder_settle(Finder *finder, const Tensor *original, const Twin *twin) {
    const Tensor *namesake = finder->namesakes[original->index];
    if (namesake) finder->owners[namesake->index] = NULL;
    finder->anchors[original->index] = twin ? (Place){twin->last} : anchor_of(finder, original);
    if (twin) finder->claimed[twin->last->index] = true;
}
