#include "cases/runtime/holdings.h"

#include "harness/case.h"

enum { MAX_HOLDINGS = 4096 };

static struct holding {
    void *object; // NULL once it is dropped
    void (*release)(void *object);
} holdings[MAX_HOLDINGS];
static size_t holding_count;

static void *own(void *object, void (*release)(void *object)) {
    EXPECT(holding_count < MAX_HOLDINGS, "the case holds too many objects");
    holdings[holding_count++] = (struct holding){object, release};
    return object;
}

#define DEFINE_OWN(kind, verb)                                                                     \
    static void release_##kind(void *object) {                                                     \
        berth_##kind##_##verb(object);                                                             \
    }                                                                                              \
    berth_##kind *own_##kind(berth_##kind *object) {                                               \
        return own(object, release_##kind);                                                        \
    }
OWNED_KINDS(DEFINE_OWN)

static void release(struct holding *held) {
    if (held->object) {
        held->release(held->object);
        held->object = NULL;
    }
}

void disown(const void *object) {
    for (size_t i = holding_count; i-- > 0;) {
        if (holdings[i].object == object) {
            release(&holdings[i]);
            return;
        }
    }
    case_fail("the case dropped an object that it does not hold");
}

size_t holdings_mark(void) {
    return holding_count;
}

void disown_since(size_t mark) {
    while (holding_count > mark) {
        release(&holdings[--holding_count]);
    }
}
