#include "api/program.h"

#include "api/model.h"
#include "engine/settle.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void list_name(char list[MESSAGE_SIZE], const char *name) {
    size_t used = strlen(list);
    (void)snprintf(list + used, MESSAGE_SIZE - used, "%s\"%s\"", used ? ", " : "", name);
}

bool find_port(const Port *ports, size_t count, const char *kind, const char *name, size_t *index) {
    char names[MESSAGE_SIZE] = "";
    for (*index = 0; *index < count; ++*index)
        if (name ? strcmp(ports[*index].name, name) == 0 : count == 1) return true;
    for (size_t i = 0; i < count; i++)
        list_name(names, ports[i].name);
    REQUIRE(count > 0, "the model has no %s", kind);
    REQUIRE(name, "name one of the model's %ss: %s", kind, names);
    return FAIL(TARE_INVALID, "the model has no %s \"%s\"; it has %s", kind, name, names);
}

static bool choose_graph(Model *model, const char *key, Graph **graph) {
    *graph = model->graphs[0];
    if (!key) return true;
    char keys[MESSAGE_SIZE] = "";
    for (size_t i = 0; i < model->signature_count; i++) {
        list_name(keys, model->signatures[i].key);
        if (strcmp(model->signatures[i].key, key) != 0) continue;
        /* Another signature may give the same graph other names. */
        model->signatures[0] = model->signatures[i];
        model->signature_count = 1;
        *graph = model->signatures[0].graph;
        return true;
    }
    return FAIL(TARE_INVALID, "the model has no signature \"%s\"; it has %s", key,
                *keys ? keys : "none");
}

static bool resize_input(Program *program, const TareInputShape *asked) {
    size_t index = 0;
    TRY(find_port(program->inputs, program->input_count, "input", asked->name, &index));
    const char *name = program->inputs[index].name;
    Tensor *input = program->inputs[index].tensor;
    Shape shape = input->shape;
    REQUIRE(asked->rank == shape.rank, "the input \"%s\" is %s, so it takes %d sizes, not %d", name,
            shape_text(&shape).text, shape.rank, asked->rank);
    for (int axis = 0; axis < shape.rank; axis++) {
        REQUIRE(asked->shape[axis] == shape.dims[axis] || (input->dynamic_axes >> axis & 1),
                "the input \"%s\" is %s, and its dimension %d is not dynamic", name,
                shape_text(&input->shape).text, axis);
        shape.dims[axis] = asked->shape[axis];
    }
    TRY(shape_validate(&shape) || FAIL_IN("the input \"%s\"", name));
    input->shape = shape;
    return true;
}

bool program_open(Arena *arena, const TareModel *model, const TareEngineOptions *options,
                  Program *program) {
    *program = (Program){0};
    Model *clone = NULL;
    TRY(model_retain(arena, model) && model_clone(arena, model->model, &clone));
    TRY(choose_graph(clone, options->signature, &program->graph));
    const Graph *graph = program->graph;
    for (size_t i = 0; i < graph->inputs.count; i++)
        TRY(APPEND(arena, program->inputs, program->input_count,
                   (Port){graph_input_name(graph, i), graph->inputs.items[i]}));
    for (size_t i = 0; i < options->shape_count; i++)
        TRY(resize_input(program, &options->shapes[i]));
    return true;
}

static bool mark_matches(const Graph *graph, const char *pattern, bool *kept) {
    bool found = false;
    for (size_t i = 0; i < graph->tensor_count; i++) {
        const Tensor *tensor = graph->tensors[i];
        if (strcmp(pattern, tensor->name) != 0 && fnmatch(pattern, tensor->name, 0) != 0) continue;
        if (tensor->data || !(tensor->producer || tensor_list_has(graph->inputs, tensor))) continue;
        found = kept[i] = true;
    }
    REQUIRE(found, "\"%s\" matches no tensor that a run computes; 'tare inspect' lists the names",
            pattern);
    return true;
}

static int by_name_then_place(const void *left, const void *right) {
    const Port *a = *(Port *const *)left, *b = *(Port *const *)right;
    int order = strcmp(a->name, b->name);
    return order ? order : (a > b) - (a < b);
}

/* Tensors' names need not differ, so each repeat becomes "NAME#PLACE". */
static bool rename_repeats(Arena *arena, Port *ports, size_t count) {
    Port **sorted = NULL;
    TRY(ALLOCATE(arena, sorted, count));
    for (size_t i = 0; i < count; i++)
        sorted[i] = &ports[i];
    for (bool renamed = true; renamed;) {
        qsort((void *)sorted, count, sizeof *sorted, by_name_then_place);
        renamed = false;
        for (size_t i = count; i-- > 1;) {
            if (strcmp(sorted[i - 1]->name, sorted[i]->name) != 0) continue;
            sorted[i]->name = arena_format(arena, "%s#%td", sorted[i]->name, sorted[i] - ports);
            TRY(sorted[i]->name);
            renamed = true;
        }
    }
    return true;
}

static bool list_outputs(Program *program, const bool *kept) {
    const Graph *graph = program->graph;
    Arena *arena = graph->model->arena;
    bool *unlisted = NULL;
    TRY(DUPLICATE(arena, unlisted, kept, graph->tensor_count));
    for (size_t i = 0; i < graph->outputs.count; i++) {
        Port port = {graph_output_name(graph, i), graph->outputs.items[i]};
        TRY(APPEND(arena, program->outputs, program->output_count, port));
        if (strcmp(port.name, port.tensor->name) == 0) unlisted[port.tensor->index] = false;
    }
    for (size_t i = 0; i < graph->tensor_count; i++)
        if (unlisted[i])
            TRY(APPEND(arena, program->outputs, program->output_count,
                       (Port){graph->tensors[i]->name, graph->tensors[i]}));
    return rename_repeats(arena, program->outputs, program->output_count);
}

bool program_plan(Program *program, const TareEngineOptions *options, Pool *pool) {
    Graph *graph = program->graph;
    Arena *arena = graph->model->arena;
    bool *kept = NULL;
    TRY(graph_settle(graph) && ALLOCATE(arena, kept, graph->tensor_count));
    for (size_t i = 0; i < options->tensor_count; i++)
        TRY(mark_matches(graph, options->tensors[i], kept));
    PlanOptions wanted = {.kept = kept, .single_rounding = options->single_rounding, .pool = pool};
    return list_outputs(program, kept) && plan_create(arena, graph, &wanted, &program->plan);
}

bool describe_notice(const Runner *runner, char message[MESSAGE_SIZE]) {
    const Operator *op = runner_notice(runner, NOTICE_SOFTMAX_SUM);
    if (!op) return false;
    (void)snprintf(message, MESSAGE_SIZE,
                   "TFLite Micro would stop at the SOFTMAX that gives \"%s\": a row's exponentials "
                   "summed to 512 or more. tare used a wider sum, as LiteRT's default kernels do. "
                   "On a microcontroller, end the model at the logits",
                   op->outputs.items[0]->name);
    return true;
}
