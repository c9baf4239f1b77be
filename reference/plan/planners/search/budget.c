#include "plan/planners/search/budget.h"

#include "core/arithmetic.h"
#include "core/clock.h"

#define WORK_BETWEEN_CHECKS (BERTH_SEARCH_WORK_PER_MILLISECOND / 2)

void berth_search_race_start(berth_search_race *race, const berth_plan_request *request,
                             uint64_t default_work) {
    double limit = request->time_limit_seconds;
    *race = (berth_search_race){.request = request,
                                .deadline = limit > 0 ? berth_clock_seconds() + limit : 0,
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .work_limit = limit == 0 ? default_work : UINT64_MAX,
                                .best_bytes = UINT64_MAX};
}

void berth_search_race_end(berth_search_race *race) {
    pthread_mutex_destroy(&race->lock);
}

static bool caller_wants_more(berth_search_race *race) {
    const berth_plan_request *request = race->request;
    pthread_mutex_lock(&race->lock);
    uint64_t best_bytes = race->best_bytes;
    uint64_t proved_bound = race->proved_bound;
    pthread_mutex_unlock(&race->lock);
    return !request->progress ||
           request->progress(request->progress_data, best_bytes, proved_bound);
}

bool berth_budget_check(berth_budget *budget) {
    berth_search_race *race = budget->race;
    if (budget->interrupted) {
        return false;
    }
    bool interrupts = (race->deadline > 0 && berth_clock_seconds() >= race->deadline) ||
                      (budget->reports && !caller_wants_more(race));
    pthread_mutex_lock(&race->lock);
    race->interrupted = race->interrupted || interrupts;
    budget->interrupted = race->interrupted;
    budget->stopped = race->interrupted || budget->spent > race->work_limit;
    pthread_mutex_unlock(&race->lock);
    budget->next_check = budget->stopped ? 0 : budget->spent + WORK_BETWEEN_CHECKS;
    return !budget->stopped;
}

uint64_t berth_budget_expected_work(const berth_budget *budget, uint64_t default_work) {
    const double most_milliseconds = 1e9;
    double milliseconds = budget->race->request->time_limit_seconds * 1000;
    if (budget->race->deadline == 0) {
        return default_work;
    }
    return (uint64_t)(milliseconds < most_milliseconds ? milliseconds : most_milliseconds) *
           BERTH_SEARCH_WORK_PER_MILLISECOND;
}

void berth_budget_publish(berth_budget *budget, uint64_t best_bytes, uint64_t proved_bound) {
    berth_search_race *race = budget->race;
    pthread_mutex_lock(&race->lock);
    race->best_bytes = berth_min(race->best_bytes, best_bytes);
    race->proved_bound = berth_max(race->proved_bound, proved_bound);
    pthread_mutex_unlock(&race->lock);
}

void berth_budget_finish(berth_budget *budget) {
    berth_search_race *race = budget->race;
    pthread_mutex_lock(&race->lock);
    race->work_limit = berth_min(race->work_limit, budget->spent);
    pthread_mutex_unlock(&race->lock);
}
