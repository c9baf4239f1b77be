target_sources(berth_objects PRIVATE entry_store.c plugin.c plugin_table.c registry.c)
