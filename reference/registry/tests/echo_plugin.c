// A plugin that offers whatever table the test has put in `echo_answer`.
#include "berth/plugin_entry.h"

BERTH_API berth_status (*echo_answer)(const berth_plugin_table **out_table, berth_error *error);

berth_status berth_plugin_entry(const berth_plugin_table **out_table, berth_error *error) {
    return echo_answer(out_table, error);
}
