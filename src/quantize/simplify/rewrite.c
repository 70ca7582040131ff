#include "quantize/simplify/rewrite.h"

#include <stdio.h>
#include <string.h>

#include "check/target.h"
#include "graph/rebuild.h"
#include "ops/descriptor.h"
#include "quantize/simplify/passes.h"

static bool insert_step(Rewrite *rewrite, Operator like, Tensor **result) {
    char suffix[64];
    (void)snprintf(suffix, sizeof suffix, "%s_%zu", opcode_name(like.code), rewrite->added++);
    TRY(graph_derive_tensor(rewrite->graph, rewrite->output, suffix, result));
    like.outputs = (TensorList){result, 1};
    TRY(op_infer_shapes(&like));
    /* A step of another rank than the output's is taken to keep the batch of what it reads. */
    if ((*result)->shape.rank != rewrite->output->shape.rank)
        (*result)->dynamic_axes =
            (*result)->shape.rank ? like.inputs.items[0]->dynamic_axes & 1 : 0;
    return graph_insert_operator(rewrite->graph, rewrite->op->position, &like, NULL);
}

Tensor *add_step(Rewrite *rewrite, OpCode code, TensorList inputs, Options options) {
    Operator like = {rewrite->op->position, code, .inputs = inputs, .options = options};
    Tensor *result = NULL;
    rewrite->failed = rewrite->failed || !insert_step(rewrite, like, &result);
    return rewrite->failed ? NULL : result;
}

Tensor *add_unary(Rewrite *rewrite, OpCode code, Tensor *input) {
    return add_step(rewrite, code, TENSORS(input), (Options){0});
}

Tensor *add_binary(Rewrite *rewrite, OpCode code, Tensor *left, Tensor *right) {
    return add_step(rewrite, code, TENSORS(left, right), (Options){0});
}

Tensor *add_values(Rewrite *rewrite, TareType type, Shape shape, const void *values) {
    char suffix[64];
    (void)snprintf(suffix, sizeof suffix, "constant_%zu", rewrite->added++);
    Tensor *constant = NULL;
    rewrite->failed =
        rewrite->failed || !graph_add_constant(rewrite->graph, rewrite->output, suffix, type, shape,
                                               values, &constant);
    return rewrite->failed ? NULL : constant;
}

Tensor *add_real(Rewrite *rewrite, float value) {
    return add_values(rewrite, TARE_FLOAT32, (Shape){0}, &value);
}

Tensor *add_integers(Rewrite *rewrite, const int32_t *values, int count) {
    return add_values(rewrite, TARE_INT32, (Shape){1, {count}}, values);
}

void *rewrite_allocate(Rewrite *rewrite, size_t count, size_t size) {
    void *memory = arena_allocate(rewrite->graph->model->arena, count, size);
    rewrite->failed |= !memory;
    return memory;
}

void rewrite_deliver(Rewrite *rewrite, size_t slot, Tensor *result) {
    if (result) operator_set_output(result->producer, 0, rewrite->op->outputs.items[slot]);
}

/* Whether the target runs the operator without float, where the model has it in this type. */
static bool has_integer_form(const SimplifyOptions *options, const Operator *op, TareType type) {
    const Target *target = options->target;
    bool is_deep = op->outputs.count && op->outputs.items[0]->shape.rank > 4;
    /* An accelerator may leave indices and tensors of many axes to its host. */
    if (target && target->host && (type != TARE_FLOAT32 || is_deep)) target = target->host;
    if (type == TARE_FLOAT32) {
        const QuantizationRule *rule = &op_descriptor(op)->quantization;
        if (rule->scales == SCALES_NONE || (options->in_int16 && !rule->has_int16)) return false;
        type = options->in_int16 ? TARE_INT16 : TARE_INT8;
    }
    return !target || target_has(target, op, type);
}

bool rewrite_has(const Rewrite *rewrite, OpCode code) {
    return has_integer_form(rewrite->options, &(Operator){.code = code}, TARE_FLOAT32);
}

static bool applies(const RewriteRule *rule, const SimplifyOptions *options, const Operator *op) {
    TareType type = op->outputs.count ? op->outputs.items[0]->type : TARE_FLOAT32;
    if (rule->code != op->code || rule->type != type) return false;
    if (rule->custom_name && strcmp(rule->custom_name, operator_name(op)) != 0) return false;
    for (size_t i = 0; i < rule->needed_count; i++)
        if (!has_integer_form(options, &(Operator){.code = rule->needed[i]}, type)) return false;
    return rule->always || !has_integer_form(options, op, type);
}

/* The next rule for the operator `after` another, or the first after NULL. */
static const RewriteRule *next_rule(const RewriteRule *const *lists, const SimplifyOptions *options,
                                    const Operator *op, const RewriteRule *after) {
    for (const RewriteRule *const *list = lists; *list; list++) {
        for (const RewriteRule *rule = *list; rule->apply; rule++) {
            if (!after && applies(rule, options, op)) return rule;
            if (rule == after) after = NULL;
        }
    }
    return NULL;
}

bool has_rewrite(const SimplifyOptions *options, const Operator *op) {
    static const RewriteRule *const substitutes[] = {arithmetic_rules, movement_rules, axis_rules,
                                                     layer_rules, NULL};
    for (const RewriteRule *rule = NULL; (rule = next_rule(substitutes, options, op, rule));)
        if (!rule->always) return true;
    return false;
}

static bool rewrite_operator(void *context, Graph *graph, Operator *op, size_t old_position) {
    static const RewriteRule *const all[] = {
        idiom_rules, arithmetic_rules, movement_rules, shortcut_rules, axis_rules, layer_rules,
        NULL};
    static const RewriteRule *const for_weights[] = {shortcut_rules, layer_rules, NULL};
    (void)old_position;
    Rewrite *rewrite = context;
    if (!op->inputs.count || !op->outputs.count) return true;
    rewrite->op = op;
    rewrite->input = op->inputs.items[0];
    rewrite->output = op->outputs.items[0];
    rewrite->added = 0;
    const RewriteRule *const *lists = rewrite->options->weights_only ? for_weights : all;
    for (const RewriteRule *rule = NULL; (rule = next_rule(lists, rewrite->options, op, rule));) {
        Tensor *result = rule->apply(rewrite);
        TRY(!rewrite->failed);
        if (!result) continue;
        if (result == rewrite->input)
            TRY(graph_redirect_consumers(graph, rewrite->output, result));
        else
            rewrite_deliver(rewrite, 0, result);
        graph_remove_operator(graph, op);
        rewrite->changed = true;
        break;
    }
    return true;
}

bool rewrite_operators(Graph *graph, const SimplifyOptions *options, bool *changed) {
    Rewrite rewrite = {options, graph, .changed = true};
    /* No rule leads back to itself, or else it makes something smaller. */
    while (rewrite.changed) {
        rewrite.changed = false;
        TRY(graph_rebuild(graph, rewrite_operator, &rewrite) && graph_prune(graph));
        *changed |= rewrite.changed;
    }
    return true;
}
