"""The examples that `conation demo` runs."""
