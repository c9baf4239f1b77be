NR == 1 { print $0 ",offset"; next }
        { print $0 ",0" }
