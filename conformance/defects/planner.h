// What the faulty planners share. Most show a sound planner a distorted problem, or spoil its plan.
#ifndef BERTH_CONFORMANCE_DEFECTS_PLANNER_H
#define BERTH_CONFORMANCE_DEFECTS_PLANNER_H

#include "core/arithmetic.h"
#include "defect.h"

typedef berth_status (*planner_function)(void *self, const berth_plan_request *request,
                                         berth_plan_result *result, berth_error *error);

// Largest first, in the first hole that fits, in one arena.
berth_status plan_soundly(void *self, const berth_plan_request *request, berth_plan_result *result,
                          berth_error *error);

// Offers a planner that claims all but BERTH_PLANNER_SINGLE_AXIS.
void offer_planner(defect_plugin *plugin, planner_function plan);

// Offers a sound planner that sees each buffer as `distort` leaves it.
void offer_distorting_planner(defect_plugin *plugin,
                              void (*distort)(berth_buffer *buffer, size_t index));

// Offers a sound planner whose plans then go through `spoil`.
void offer_spoiling_planner(defect_plugin *plugin, void (*spoil)(const berth_plan_request *request,
                                                                 berth_plan_result *result));

// Makes the one arena large enough for the buffers as they are now placed.
void cover_buffers(const berth_plan_request *request, berth_plan_result *result);

#endif
