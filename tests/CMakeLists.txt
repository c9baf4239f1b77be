# Tests of the product as a whole. Each part's own tests are in that part.
foreach(name IN ITEMS docs frozen headers install layers)
    berth_add_pytest(${name} test_${name}.py LABELS uninstrumented)
endforeach()
