// Transformers, with the attention scores held in memory as an unfused runtime holds them.
#include "workloads/architectures.h"

enum { PROMPT_TOKENS = 128 };

static tensor sequence(uint64_t tokens, uint64_t features) {
    return (tensor){.batch = 1, .height = tokens, .width = 1, .channels = features};
}

static tensor embed(network *net, uint64_t tokens, uint64_t features) {
    // Token numbers take four bytes, whatever the activations take.
    tensor numbers = network_input(net, "tokens", sequence(tokens, 4 / net->element_bytes));
    return network_add(net, "embedding", sequence(tokens, features), numbers, NO_TENSOR);
}

static tensor attend(network *net, tensor query, tensor keys, tensor values, uint64_t heads) {
    tensor scores_shape = sequence(query.height, heads * keys.height);
    tensor scores = network_add(net, "scores", scores_shape, query, keys);
    tensor weights = network_elementwise(net, "softmax", scores, NO_TENSOR);
    tensor mixed = network_add(net, "attention", query, weights, values);
    return network_dense(net, mixed, query.channels);
}

static tensor normalize(network *net, tensor input) {
    return network_elementwise(net, "norm", input, NO_TENSOR);
}

// Devlin et al. 2018, in float32.
void build_bert_base(network *net) {
    enum { LAYERS = 12, FEATURES = 768, HEADS = 12, INNER_FEATURES = 3072 };
    net->element_bytes = sizeof(float);
    tensor x = normalize(net, embed(net, PROMPT_TOKENS, FEATURES));
    for (size_t layer = 0; layer < LAYERS; layer++) {
        tensor query = network_dense(net, x, FEATURES);
        tensor keys = network_dense(net, x, FEATURES);
        tensor values = network_dense(net, x, FEATURES);
        tensor attended = attend(net, query, keys, values, HEADS);
        x = normalize(net, network_elementwise(net, "add", x, attended));
        tensor inner = network_dense(net, x, INNER_FEATURES);
        inner = network_elementwise(net, "gelu", inner, NO_TENSOR);
        tensor outer = network_dense(net, inner, FEATURES);
        x = normalize(net, network_elementwise(net, "add", x, outer));
    }
    network_add(net, "pooler", sequence(1, FEATURES), x, NO_TENSOR);
}

// The Llama 2 architecture at the size of TinyLlama (Zhang et al. 2024), in float16.
enum {
    LLAMA_LAYERS = 22,
    LLAMA_FEATURES = 2048,
    LLAMA_HEADS = 32,
    LLAMA_CACHE_FEATURES = 256, // four key and value heads
    LLAMA_INNER_FEATURES = 5632,
    LLAMA_VOCABULARY = 32000,
    LLAMA_ELEMENT_BYTES = 2,
    LLAMA_DECODED_TOKENS = 4,
};

typedef struct layer_cache {
    tensor keys;
    tensor values;
} layer_cache;

// The cache grows by a copy into a longer tensor.
static tensor extend_cache(network *net, tensor cached, tensor fresh) {
    if (cached.number == 0) {
        return fresh;
    }
    return network_add(net, "cache", sequence(cached.height + fresh.height, fresh.channels), cached,
                       fresh);
}

static tensor rotated_projection(network *net, tensor input, uint64_t features) {
    return network_elementwise(net, "rope", network_dense(net, input, features), NO_TENSOR);
}

static tensor llama_layer(network *net, tensor input, layer_cache *cache) {
    tensor x = normalize(net, input);
    tensor query = rotated_projection(net, x, LLAMA_FEATURES);
    cache->keys = extend_cache(net, cache->keys, rotated_projection(net, x, LLAMA_CACHE_FEATURES));
    cache->values = extend_cache(net, cache->values, network_dense(net, x, LLAMA_CACHE_FEATURES));
    tensor attended = attend(net, query, cache->keys, cache->values, LLAMA_HEADS);
    tensor residual = network_elementwise(net, "add", input, attended);

    x = normalize(net, residual);
    tensor gate = network_dense(net, x, LLAMA_INNER_FEATURES);
    tensor up = network_dense(net, x, LLAMA_INNER_FEATURES);
    tensor down = network_dense(net, network_elementwise(net, "swiglu", gate, up), LLAMA_FEATURES);
    return network_elementwise(net, "add", residual, down);
}

static void llama_pass(network *net, uint64_t tokens, layer_cache *caches) {
    tensor x = embed(net, tokens, LLAMA_FEATURES);
    for (size_t layer = 0; layer < LLAMA_LAYERS; layer++) {
        x = llama_layer(net, x, &caches[layer]);
    }
    network_add(net, "logits", sequence(1, LLAMA_VOCABULARY), normalize(net, x), NO_TENSOR);
    for (size_t layer = 0; layer < LLAMA_LAYERS; layer++) {
        network_keep(net, caches[layer].keys);
        network_keep(net, caches[layer].values);
    }
}

void build_llama_prefill(network *net) {
    net->element_bytes = LLAMA_ELEMENT_BYTES;
    layer_cache caches[LLAMA_LAYERS] = {0};
    llama_pass(net, PROMPT_TOKENS, caches);
}

void build_llama_decode(network *net) {
    net->element_bytes = LLAMA_ELEMENT_BYTES;
    layer_cache caches[LLAMA_LAYERS];
    tensor prompt = sequence(PROMPT_TOKENS, LLAMA_CACHE_FEATURES);
    for (size_t layer = 0; layer < LLAMA_LAYERS; layer++) {
        caches[layer].keys = network_input(net, "cache", prompt);
        caches[layer].values = network_input(net, "cache", prompt);
    }
    for (size_t token = 0; token < LLAMA_DECODED_TOKENS; token++) {
        llama_pass(net, 1, caches);
    }
}
