// Fits a line by Adam. One static manager holds the weights with their two optimizer variables, and
// another the tensors that live for only part of a step.
#include <berth/static_manager.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { SAMPLE_COUNT = 10, WEIGHT_COUNT = 2, STEP_COUNT = 500 };
enum { WEIGHTS };                     // the trainable tensor's id
enum { FORWARD, LOSS, BACKWARD };     // the operations, each with one output
enum { FIRST_MOMENT, SECOND_MOMENT }; // Adam's variables

static berth_error error;

static void check(berth_status status) {
    if (status != BERTH_OK) {
        (void)fprintf(stderr, "%s\n", error.message);
        exit(EXIT_FAILURE);
    }
}

// The host allocator's memory needs no mapping, and stays in place while its arena is allocated.
static float *floats(berth_memory *memory) {
    float *values = berth_memory_block(memory)->host;
    berth_memory_release(memory);
    return values;
}

static float *tensor(berth_static_manager *manager, uint64_t id) {
    berth_memory *memory = NULL;
    check(berth_static_manager_buffer(manager, id, &memory, &error));
    return floats(memory);
}

static float *variable(berth_static_manager *manager, uint64_t id, size_t number) {
    berth_memory *memory = NULL;
    check(berth_static_manager_variable(manager, id, number, &memory, &error));
    return floats(memory);
}

static uint64_t output_of(uint32_t operation) {
    return berth_two_part_id(operation, 0);
}

static berth_static_manager *plan_trainable(void) {
    berth_static_manager_options options = {
        .struct_size = sizeof options, .alignment = 16, .variable_count = 2};
    berth_static_manager *manager = NULL;
    check(berth_static_manager_create(&options, &manager, &error));
    check(berth_static_manager_claim(manager, WEIGHTS, WEIGHT_COUNT * sizeof(float), &error));
    check(berth_static_manager_allocate(manager, &error));
    return manager;
}

// The gradient is claimed after the predictions are released, so it can take their place.
static berth_static_manager *plan_disposable(void) {
    berth_static_manager_options options = {.struct_size = sizeof options, .alignment = 16};
    berth_static_manager *manager = NULL;
    const uint64_t samples = SAMPLE_COUNT * sizeof(float);
    uint64_t capacity = 0;
    check(berth_static_manager_create(&options, &manager, &error));
    check(berth_static_manager_claim(manager, output_of(FORWARD), samples, &error));
    check(berth_static_manager_claim(manager, output_of(LOSS), samples, &error));
    check(berth_static_manager_release(manager, output_of(FORWARD), &error));
    check(berth_static_manager_claim(manager, output_of(BACKWARD), WEIGHT_COUNT * sizeof(float),
                                     &error));
    check(berth_static_manager_capacity(manager, &capacity, &error));
    printf("a step needs %" PRIu64 " bytes\n", capacity);
    check(berth_static_manager_allocate(manager, &error));
    return manager;
}

static float sample(int i) {
    return (float)i / SAMPLE_COUNT - 0.5F;
}

// Leaves the gradient of the squared distance from y = 3x + 1 in the backward operation's output.
static void find_gradient(berth_static_manager *disposable, const float *weights) {
    float *predictions = tensor(disposable, output_of(FORWARD));
    float *residuals = tensor(disposable, output_of(LOSS));
    float *gradient = tensor(disposable, output_of(BACKWARD));
    for (int i = 0; i < SAMPLE_COUNT; ++i) {
        predictions[i] = weights[0] * sample(i) + weights[1];
    }
    for (int i = 0; i < SAMPLE_COUNT; ++i) {
        residuals[i] = predictions[i] - (3 * sample(i) + 1);
    }
    gradient[0] = gradient[1] = 0;
    for (int i = 0; i < SAMPLE_COUNT; ++i) {
        gradient[0] += residuals[i] * sample(i);
        gradient[1] += residuals[i];
    }
}

// The arenas begin as zeros, which is how Adam's moments must begin.
static void adam_step(berth_static_manager *trainable, const float *gradient, int step) {
    const float rate = 0.05F;
    const float beta1 = 0.9F;
    const float beta2 = 0.999F;
    float *weights = tensor(trainable, WEIGHTS);
    float *m = variable(trainable, WEIGHTS, FIRST_MOMENT);
    float *v = variable(trainable, WEIGHTS, SECOND_MOMENT);
    for (int i = 0; i < WEIGHT_COUNT; ++i) {
        m[i] = beta1 * m[i] + (1 - beta1) * gradient[i];
        v[i] = beta2 * v[i] + (1 - beta2) * gradient[i] * gradient[i];
        float mean = m[i] / (1 - powf(beta1, (float)step));
        float variance = v[i] / (1 - powf(beta2, (float)step));
        weights[i] -= rate * mean / (sqrtf(variance) + 1e-8F);
    }
}

int main(void) {
    berth_static_manager *trainable = plan_trainable();
    berth_static_manager *disposable = plan_disposable();
    const float *weights = tensor(trainable, WEIGHTS);
    for (int step = 1; step <= STEP_COUNT; ++step) {
        find_gradient(disposable, weights);
        adam_step(trainable, tensor(disposable, output_of(BACKWARD)), step);
    }
    printf("y = %.2f x + %.2f\n", (double)weights[0], (double)weights[1]);
    berth_static_manager_destroy(disposable);
    berth_static_manager_destroy(trainable);
    return EXIT_SUCCESS;
}
