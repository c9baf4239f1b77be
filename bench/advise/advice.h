// Shows a survey and the choice made from it, on standard output.
#ifndef BERTH_BENCH_ADVISE_ADVICE_H
#define BERTH_BENCH_ADVISE_ADVICE_H

#include "advise/choice.h"

void advice_print(const survey *taken, const choice *chosen);
void advice_print_json(const survey *taken, const choice *chosen);

#endif
