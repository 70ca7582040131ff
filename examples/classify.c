/* classify MODEL < inputs runs a model with int8 input and output on raw float32 samples, and
 * prints each one's class. */
#include <stdio.h>
#include <tare/tare.h>

static bool read_sample(const TareTensor *input) {
    TareAffine affine = tare_affine_from(input->scale, input->zero_point, TARE_CODES_INT8);
    int8_t *codes = input->data;
    for (size_t i = 0; i < input->size; i++) {
        float real = 0;
        if (fread(&real, sizeof real, 1, stdin) != 1) return false;
        codes[i] = (int8_t)tare_affine_quantize(affine, real, TARE_ROUND_AWAY);
    }
    return true;
}

static size_t best_class(const TareTensor *output) {
    const int8_t *scores = output->data;
    size_t best = 0;
    for (size_t i = 1; i < output->size; i++)
        if (scores[i] > scores[best]) best = i;
    return best;
}

/* NULL, or what went wrong. */
static const char *classify(TareEngine *engine) {
    const TareTensor *input = tare_engine_input(engine, 0), *output = tare_engine_output(engine, 0);
    if (!input || !output || input->type != TARE_INT8 || output->type != TARE_INT8)
        return "the model needs an int8 input and output";
    while (read_sample(input)) {
        if (tare_engine_run(engine) != TARE_OK) return tare_error_message();
        printf("%zu\n", best_class(output));
    }
    return NULL;
}

int main(int argc, char **argv) {
    if (argc != 2) {
        (void)fputs("usage: classify MODEL < inputs\n", stderr);
        return 2;
    }
    TareModel *model = NULL;
    TareEngine *engine = NULL;
    bool failed = tare_model_load(argv[1], &model) || tare_engine_create(model, NULL, &engine);
    const char *problem = failed ? tare_error_message() : classify(engine);
    if (problem) (void)fprintf(stderr, "error: %s\n", problem);
    tare_engine_free(engine);
    tare_model_free(model);
    return problem != NULL;
}
