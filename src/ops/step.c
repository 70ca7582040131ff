#include "ops/step.h"

void call_finished(const Call *call, size_t first, size_t count) {
    const Followers *followers = call->followers;
    if (!followers) return;
    size_t offset = first * followers->element_size;
    uint8_t *output = (uint8_t *)call->outputs[0] + offset;
    for (size_t i = 0; i < followers->count; i++) {
        const Elementwise *follower = &followers->items[i];
        const void *inputs[MAX_MAP_INPUTS];
        for (size_t j = 0; j < follower->input_count; j++) {
            size_t slot = follower->slots[j];
            inputs[j] = slot == OWN_OUTPUT ? output : (uint8_t *)call->inputs[slot] + offset;
        }
        follower->kernel(follower->settings, inputs, output, count);
    }
}

static void take_sides(WindowAxis *axis, int32_t before, int32_t after) {
    axis->input -= before + after;
    axis->before += before;
    axis->after += after;
}

bool take_border(const Preparation *preparation, Window *window) {
    const Border *border = preparation->border;
    if (!border) return false;
    take_sides(&window->rows, border->top, border->bottom);
    take_sides(&window->columns, border->left, border->right);
    return true;
}
